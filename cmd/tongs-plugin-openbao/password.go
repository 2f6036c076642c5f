package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tongs/tongs/internal/textfile"
	"github.com/tongs/tongs/resolver"
)

// maxPassword is below the length at which a terminal silently cuts a line.
const maxPassword = 1000

var errInterrupted = errors.New("interrupted; nothing was changed")

// readPassword reads one line: at a terminal without echo, and else all of standard input.
func readPassword(ctx context.Context, prompt string) (resolver.Secret, error) {
	read := func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(textfile.NewReader(os.Stdin), 2*maxPassword))
	}
	fd := int(os.Stdin.Fd())
	if state, err := term.MakeRaw(fd); err == nil { // before the prompt, which a paste may follow at once
		defer term.Restore(fd, state) //nolint:errcheck // fails only if the terminal has gone
		read = func() ([]byte, error) {
			line, err := term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{os.Stdin, os.Stderr}, "").ReadPassword(prompt + " (hidden): ")
			return []byte(line), err
		}
	}
	var (
		text []byte
		done = make(chan error, 1)
	)
	go func() { // a read cannot be cancelled, so this may end with the process
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return resolver.Secret{}, errInterrupted
	case err := <-done:
		if errors.Is(err, io.EOF) { // Ctrl-C or Ctrl-D
			return resolver.Secret{}, errInterrupted
		} else if err != nil {
			return resolver.Secret{}, fmt.Errorf("cannot read the password: %w", err)
		}
	}
	password := strings.TrimRight(string(text), "\r\n")
	switch {
	case password == "":
		return resolver.Secret{}, errors.New("the password is empty; type it at the prompt, or give it on standard input")
	case len(password) > maxPassword:
		return resolver.Secret{}, fmt.Errorf("the password is longer than %d bytes", maxPassword)
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return resolver.Secret{}, errors.New("the password must be one line of UTF-8, with no arrow or control key in it")
	}
	return resolver.NewSecret(password), nil
}
