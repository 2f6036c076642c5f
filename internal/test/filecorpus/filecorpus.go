// Package filecorpus holds small, realistic files with their secrets labelled,
// to measure what a detector misses and what it flags in vain. The files and
// their labels are model-written.
//
// A set is a folder of txtar archives, one for each family of files. In an
// archive, ⟦kind⟧ stands for a secret and ⟨kind⟩ for harmless random text, such
// as an id or a hash. Both are filled from a seed, so that the repository holds
// nothing for a scanner to flag. The kinds are weak, word, phrase, punct, uuid,
// alnum:N, hex:N and b64:N, and the vendor formats github, gitlab, slack, stripe,
// sendgrid, google, jwt, pem (several lines, indented like the marker's) and
// pem-escaped (one line). Whatever is outside ⟦⟧ is harmless.
package filecorpus

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed */*.txtar
var archives embed.FS

var marker = regexp.MustCompile(`⟦([^⟧]*)⟧|⟨([^⟩]*)⟩`)

// A File is one sample. One without Secrets is harmless throughout.
type File struct {
	Path    string // slash-separated, under its family's name, unique in its set
	Text    string
	Secrets []Secret // in order of appearance
}

// A Secret is a value that a detector must find.
type Secret struct {
	Value   string
	Line    int  // from 1
	EndLine int  // past Line only for a PEM block
	Vendor  bool // a vendor's token or a private key, known by its format alone
}

// Tuning returns the set that detectors may be tuned on. Its values depend only on seed.
func Tuning(seed string) []File { return load("tuning", seed) }

// HeldOut returns the set for comparing scanners. It was written without sight
// of the detector or of Tuning; a detector tuned on it makes its scores void.
func HeldOut(seed string) []File { return load("heldout", seed) }

// load panics on a faulty set: sets are embedded, so no caller could recover.
func load(set, seed string) []File {
	entries, err := fs.ReadDir(archives, set)
	if err != nil {
		panic(err)
	}
	var files []File
	for _, entry := range entries {
		data, err := archives.ReadFile(path.Join(set, entry.Name()))
		if err != nil {
			panic(err)
		}
		family := strings.TrimSuffix(entry.Name(), ".txtar")
		// Git on Windows may check the archives out with CRLF.
		data = []byte(strings.ReplaceAll(string(data), "\r\n", "\n"))
		for _, f := range txtar.Parse(data).Files {
			files = append(files, fill(path.Join(family, f.Name), string(f.Data), seed))
		}
	}
	return files
}

// fill replaces each marker in template with a value of its own.
func fill(name, template, seed string) File {
	file := File{Path: name}
	var text strings.Builder
	number := 0
	for line := range strings.Lines(template) {
		number++
		nth := 0
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		text.WriteString(marker.ReplaceAllStringFunc(line, func(m string) string {
			nth++
			kind, place := strings.Trim(m, "⟦⟧⟨⟩"), fmt.Sprintf("%s/%s:%d:%d", seed, name, number, nth)
			value, vendor := vendorToken(kind, place)
			if !vendor {
				value = makeUp(kind, place)
			}
			value = strings.ReplaceAll(value, "\n", "\n"+indent)
			first := number
			number += strings.Count(value, "\n")
			if strings.HasPrefix(m, "⟦") {
				file.Secrets = append(file.Secrets, Secret{Value: value, Line: first, EndLine: number, Vendor: vendor})
			}
			return value
		}))
	}
	file.Text = text.String()
	return file
}
