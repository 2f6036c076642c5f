package release

import (
	"bufio"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/tongs/tongs/resolver/plugin" // registers the protocol
)

// pluginProtocol describes what a plugin in any language is written against.
func pluginProtocol(t *testing.T) facts {
	f := facts{}
	f.offer("%s", handshake(t))
	for file := range protoregistry.GlobalFiles.RangeFiles {
		if !strings.HasPrefix(string(file.Package()), "tongs.") {
			continue
		}
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				m := methods.Get(j)
				f.offer("%s rpc %s returns %s", m.FullName(), m.Input().Name(), m.Output().Name())
			}
		}
		describeTypes(f, file)
	}
	return f
}

// A protoScope is a file or a message.
type protoScope interface {
	Enums() protoreflect.EnumDescriptors
	Messages() protoreflect.MessageDescriptors
}

func describeTypes(f facts, scope protoScope) {
	for i := range scope.Enums().Len() {
		values := scope.Enums().Get(i).Values()
		for j := range values.Len() {
			f.offer("%s = %d", values.Get(j).FullName(), values.Get(j).Number())
		}
	}
	for i := range scope.Messages().Len() {
		message := scope.Messages().Get(i)
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			typ := field.Kind().String()
			if field.Message() != nil {
				typ = string(field.Message().Name())
			} else if field.Enum() != nil {
				typ = string(field.Enum().Name())
			}
			f.offer("%s %s %s = %d", field.FullName(), field.Cardinality(), typ, field.Number())
		}
		describeTypes(f, message)
	}
}

// handshake starts a plugin as a host does, and returns the lasting parts of its greeting.
func handshake(t *testing.T) string {
	const cookie = "TONGS_PLUGIN=resolver"
	cmd := newUser(t).command(binary(t, "tongs-plugin-openbao"))
	anyone := httptest.NewTLSServer(nil)
	anyone.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: anyone.Certificate().Raw})
	cmd.Env = append(cmd.Env, cookie, "PLUGIN_CLIENT_CERT="+string(certificate), "PLUGIN_UNIX_SOCKET_DIR="+built.dir)
	_, err := cmd.StdinPipe() // it ends with its input
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	line, _ := bufio.NewReader(out).ReadString('\n')
	parts := strings.Split(strings.TrimSpace(line), "|")
	if len(parts) < 5 {
		t.Fatalf("given %s, a plugin said %q", cookie, line)
	}
	return "handshake " + cookie + " gets " + parts[0] + "|" + parts[1] + "|NETWORK|ADDRESS|" + parts[4]
}
