//go:build integration

package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tongs/tongs/internal/test/testsecret"
)

var secret = testsecret.New("sandbox")

func TestOnlyTheWorkspaceKeepsWhatIsWritten(t *testing.T) {
	r := newRig(t)
	r.write("", "~/bin/tool")
	t.Setenv("PATH", r.path("~/bin")+":"+os.Getenv("PATH"))
	r.equal(r.sh(`printf made >made; echo >~/note; echo >"$TMPDIR/note"; pwd`), r.Workspace+"\n")
	r.wantContent("made", "made")
	r.wantAbsent("~/note")
	r.denied(`test -e /tmp/note`, `test -w /usr/bin`, `test -w /etc/passwd`, `test -w /`, `echo >~/bin/tool`)
}

func TestCredentialsAreOutOfSight(t *testing.T) {
	r := newRig(t)
	t.Setenv("CARGO_HOME", r.path("~/.cargo"))
	t.Setenv("GOPATH", r.path("~/go"))
	t.Setenv("PATH", r.path("~/.local/bin")+":"+r.home+":/usr/bin:/bin")
	r.Private, r.Read = append(r.Private, r.path("in/tongs"), r.path("~/data/tongs")), []string{"~/data"}
	secrets := strings.Fields(`~/tongs/store in/tongs/store ~/data/tongs/store ~/.ssh/id ~/.aws/credentials ~/.netrc ~/other/file
		~/.cargo/credentials.toml ~/.local/share/keyrings/login ~/.local/bin/.env ~/go/pkg/mod/cache/vcs/config
		.env deep/er/.env .github/.env linked/settings`)
	r.write(secret, secrets...)
	r.outside(`ln -s settings linked/.env; ln -s ~/tongs/store link; git config --global github.token ` + secret)
	shown := strings.Fields(`~/.cargo/bin/cargo ~/.local/bin/tool ~/go/pkg/mod/a ~/data/set deep/er/code`)
	r.write("shown ", shown...)

	r.equal(r.sh("cat "+strings.Join(shown, " ")), strings.Repeat("shown ", len(shown)))
	for _, name := range append(secrets, "link") {
		r.denied("cat " + name)
	}
	r.denied("git config github.token", "test -e /etc/shadow", "test -e /sys")
}

func TestAHiddenFileCannotBeMovedIntoSightOrLost(t *testing.T) {
	r := newRig(t)
	r.write(secret, "app/config/.env")
	r.denied(`mv app/config/.env notes`, `ln app/config/.env notes`, `mv app node_modules`, `mv app/config app/node_modules`,
		`echo >app/config/.env`, `rm -rf app`)
	r.wantContent(secret, "app/config/.env")
}

func TestAFolderThatCannotBeListedStaysShut(t *testing.T) {
	r := newRig(t)
	r.write(secret, "shut/.env")
	r.must(os.Chmod(r.path("shut"), 0))
	t.Cleanup(func() { r.must(os.Chmod(r.path("shut"), 0o700)) })
	r.denied(`chmod 700 shut; cat shut/.env`)
}

func TestOtherProcessesAreOutOfSight(t *testing.T) {
	r := newRig(t)
	other := exec.Command("sleep", "600")
	r.must(other.Start())
	defer other.Wait()         //nolint:errcheck // it is killed
	defer other.Process.Kill() //nolint:errcheck // it may have ended
	r.denied(fmt.Sprint("kill -0 ", other.Process.Pid), "cat /proc/1/environ", "readlink /proc/1/fd/2")
	r.equal(r.sh(`set -- /proc/[0-9]*; echo $#`), "2\n") // the first process and the shell
	r.equal(r.sh(`ls /proc/$$/fd; true`), "0\n1\n2\n")
}

func TestExtraPaths(t *testing.T) {
	r := newRig(t)
	r.write("old", "~/data/set", "~/data/out/file", "~/cache/file", "~/run/given", "~/run/another")
	r.Read, r.Write = []string{"~/data"}, []string{r.path("~/cache"), "~/data/out"}
	r.cell.Files = []string{r.path("~/run/given")}
	r.equal(r.sh(`cat ~/data/set ~/run/given; printf new >~/cache/file; printf new >~/data/out/file`), "oldold")
	r.denied(`echo >~/data/set`, `echo >~/run/given`, `cat ~/run/another`)
	r.wantContent("new", "~/cache/file", "~/data/out/file")
}

func TestExtraPathsThatAreRefused(t *testing.T) {
	r := newRig(t)
	r.write(secret, "~/tongs/store", "~/.ssh/id")
	r.outside(`ln -s ~/.ssh data; ln -s ~/tongs ~/alias`)
	for name, want := range map[string]string{
		"~/missing": "no such file", "~/": "home folder", "/": "home folder", "~/tongs/store": "Tongs' own", "~/alias": "Tongs' own",
		r.path("data"): "a link that a command can change",
	} {
		r.Read = []string{name}
		r.fails("touch ran", want)
	}
	r.wantAbsent("ran")
}

func TestWorkspacesThatAreRefused(t *testing.T) {
	r := newRig(t)
	r.write("", "~/tongs/audit/log")
	for dir, want := range map[string]string{r.home: "home folder", r.path("~/tongs/audit"): "Tongs' own folder"} {
		r.Workspace = dir
		r.fails("true", want)
	}
}

func TestTwoWorkspacesDoNotSeeEachOther(t *testing.T) {
	r := newRig(t)
	r.write("a", "~/clients/a/file")
	r.write("b", "~/clients/b/file")
	for _, client := range []string{"a", "b"} {
		r.Workspace = r.path("~/clients/" + client)
		r.equal(r.sh(`cat ../*/file`), client)
	}
}

func TestAWorkspaceWithAnOddNameBehindALink(t *testing.T) {
	r := newRig(t)
	r.write(secret, "~/my 'é' $x\n/.env")
	r.must(os.Symlink(r.path("~/my 'é' $x\n"), r.path("~/link")))
	r.Workspace = r.path("~/link")
	r.sh(`printf made >made`)
	r.denied(`cat .env`)
	r.wantContent("made", "made")
}
