package filesecrets

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/scanner"
)

// learnScanned adds what a host's own scanner, which has only Scan, finds in the changed files.
func (x *Index) learnScanned(ctx context.Context, s scanner.Scanner, files changed) (learnErr error) {
	var name string
	var at cursor
	_, err := s.Scan(ctx, files, ".", func(f scanner.Finding) bool {
		if f.Path != name {
			name, at = f.Path, cursor{text: readText(files, f.Path), line: 1, column: 1}
		}
		at.seek(f.Line, f.Column)
		end := at
		end.seek(f.EndLine, f.EndColumn)
		learnErr = x.learnValue(name, f.Line, string(at.text[at.offset:end.offset]))
		return learnErr == nil
	})
	if err != nil {
		return err
	}
	return learnErr
}

// A cursor turns the places of a file's findings, which come in order, into offsets.
type cursor struct {
	text                 []byte
	offset, line, column int
}

func (c *cursor) seek(line, column int) {
	for c.offset < len(c.text) && (c.line < line || c.line == line && c.column < column) {
		r, n := utf8.DecodeRune(c.text[c.offset:])
		if c.offset, c.column = c.offset+n, c.column+1; r == '\n' {
			c.line, c.column = c.line+1, 1
		}
	}
}

// changed is a tree that lists only some files, and the folders above them.
type changed struct {
	*workspace.Tree
	listed map[string]bool
}

func (c changed) add(name string) {
	for ; name != "."; name = path.Dir(name) {
		c.listed[name] = true
	}
}

func (c changed) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := c.Tree.ReadDir(dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !c.listed[path.Join(dir, e.Name())] }), err
}
