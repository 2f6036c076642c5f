// Package notes lets an agent keep notes between conversations. Each note keeps the
// label that it was written under, so that nothing is laundered through one.
package notes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/session"
	"github.com/tongs/tongs/internal/versioned"
)

const (
	formatVersion = 1

	maxNotes = 200
	maxTitle = 200
	maxText  = 32 << 10
)

var (
	idShape   = regexp.MustCompile(`^[a-z0-9]{12}$`)
	errNoNote = errors.New("there is no such note")
)

// A Note is never changed once it is written, and its id is never used again. The
// label that a call was judged by is thus the label of the text that it reads.
type Note struct {
	ID      string    `json:"-"`
	Version int       `json:"version"`
	Written time.Time `json:"written"`
	// Label is nil only in a damaged file.
	Label *flow.Label `json:"label"`
	Title string      `json:"title"`
	Text  string      `json:"text"`
}

// A Store is a folder with a file for each note. Processes may share it.
type Store string

// In returns the store of a Tongs home folder, where no other tool can reach it.
func In(home string) Store { return Store(filepath.Join(home, "notes")) }

func (s Store) path(id string) (string, error) {
	if !idShape.MatchString(id) {
		return "", errNoNote
	}
	return filepath.Join(string(s), id+".json"), nil
}

// Get returns one note. Its errors quote nothing of the file.
func (s Store) Get(id string) (Note, error) {
	path, err := s.path(id)
	if err != nil {
		return Note{}, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Note{}, errNoNote
	} else if err != nil {
		return Note{}, err
	}
	n := Note{ID: id}
	intact := json.Unmarshal(data, &n) == nil && n.Label != nil
	if err := versioned.Check("note "+id, n.Version, formatVersion, intact, "`tongs-agent notes rm "+id+"` removes it"); err != nil {
		return Note{}, err
	}
	*n.Label = n.Label.Join(flow.Label{}) // sorted
	return n, nil
}

func (s Store) ids() (ids []string, _ error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), ".json"); ok && idShape.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// All returns the notes that can be read, the oldest first, and why any cannot.
func (s Store) All() (all []Note, _ error) {
	ids, err := s.ids()
	for _, id := range ids {
		if n, getErr := s.Get(id); getErr == nil {
			all = append(all, n)
		} else if !errors.Is(getErr, errNoNote) { // or it has just been removed
			err = errors.Join(err, getErr)
		}
	}
	slices.SortFunc(all, func(a, b Note) int { return cmp.Or(a.Written.Compare(b.Written), cmp.Compare(a.ID, b.ID)) })
	return all, err
}

func (s Store) add(title, text string, label flow.Label) (id string, _ error) {
	if ids, err := s.ids(); err != nil || len(ids) >= maxNotes {
		return "", cmp.Or(err, fmt.Errorf("there are %d notes, which is the limit; delete one first", maxNotes))
	}
	data, err := json.Marshal(Note{Version: formatVersion, Written: time.Now().UTC(), Label: &label, Title: title, Text: text})
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	id = session.NewID()
	return id, atomicfile.WriteFile(filepath.Join(string(s), id+".json"), data, 0o600)
}

// Remove deletes a note, also a damaged one.
func (s Store) Remove(id string) error {
	path, err := s.path(id)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errNoNote
	}
	return err
}
