//go:build integration && unix

package main

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/tongs/tongs/internal/test/testdb"
	"github.com/tongs/tongs/internal/test/testsecret"
	"github.com/tongs/tongs/internal/test/testvault"
)

func TestSetupDatabase(t *testing.T) {
	program := filepath.Join(t.TempDir(), "tongs-plugin-openbao")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	vault, db := testvault.Start(t, testvault.Options{}), testdb.Start(t, testdb.Redis, testdb.Options{})
	password := db.AdminPassword
	command := func(t *testing.T, args ...string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		t.Cleanup(cancel)
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(vault.Env(t), "BAO_TOKEN="+vault.Root.Token())
		return cmd
	}
	setup := func(name string, more ...string) []string {
		return append([]string{"setup-database", name, "--url", db.URL, "--admin-user", db.AdminUser}, more...)
	}

	t.Run("StandardInput", func(t *testing.T) {
		utf16 := "\xff\xfe" + strings.Join(strings.Split(password+"\r\n", ""), "\x00") + "\x00"
		for _, test := range []struct {
			stdin string
			args  []string
			fails bool
			want  string
		}{
			{password, setup("a"), false, "credential = 'vault://database/creds/a-read'"},
			{"\ufeff" + password + "\r\n", setup("b"), false, `path "database/creds/b-write"`},
			{utf16, setup("c"), false, "leased and revoked"},
			{password, setup("a"), true, "--replace"},
			{password, setup("a", "--replace"), false, "leased and revoked"},
			{"", setup("d"), true, "is empty"},
			{password + "\nmore\n", setup("d"), true, "one line"},
			{strings.Repeat(password, 1000), setup("d"), true, "longer than"},
			{"", setup("d", "--url", db.AdminURL), true, "no user or password"},
			{"", setup("d", password), true, "one NAME"},
			{"", setup("d", "-p"+password), true, "none takes the password"},
			{"", setup("d", "--ttl", password), true, "--ttl takes a duration"},
			{"", setup("d", "--ca-file", password), true, "--ca-file"},
			{"", []string{password}, true, "the only command"},
			{"", []string{"--help"}, false, "setup-database"},
		} {
			cmd := command(t, test.args...)
			cmd.Stdin = strings.NewReader(test.stdin)
			out, err := cmd.CombinedOutput()
			if (err != nil) != test.fails || !strings.Contains(string(out), test.want) || strings.Contains(string(out), password) {
				t.Errorf("%q: %v\n%s", test.args, err, out)
			}
		}
	})

	t.Run("Terminal", func(t *testing.T) {
		for keys, want := range map[string]string{
			password + "\r":               "leased and revoked",
			testsecret.New("no") + "\x03": "interrupted",
		} {
			screen, tty, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer screen.Close()
			modes := func() term.State {
				state, err := term.GetState(int(screen.Fd()))
				if err != nil {
					t.Fatal(err)
				}
				return *state
			}
			before, cmd := modes(), command(t, setup("typed", "--replace")...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			_, _ = screen.WriteString("\x13") // Ctrl-S holds up the prompt, which echo must not wait for
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			tty.Close()
			testvault.Eventually(t, "echo is off", func() bool { return modes() != before })
			_, _ = screen.WriteString(keys)
			shown, _ := io.ReadAll(screen) // ends with an error once the program has
			_ = cmd.Wait()
			if !strings.Contains(string(shown), want) || strings.Contains(string(shown), keys[:12]) || modes() != before {
				t.Errorf("restored: %t\n%s", modes() == before, shown)
			}
		}
	})
}
