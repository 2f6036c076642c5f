package detect

import (
	"cmp"
	"math"
	"slices"
)

// A File says where a text comes from.
type File struct {
	// Path is slash-separated. It tells the format, and whether the file is an
	// example, a translation or a lock file. It may be empty.
	Path string
	// Head is the file's start, if the text is a later part. It may name the columns.
	Head []byte
	// Wary also takes doubtful values in a configuration file for secrets.
	Wary bool
	// Named leaves out, even so, the values that are merely random. In a reply, those are ids.
	Named bool
	// Done, once closed, lets the search end early. What it has found must then not be relied on.
	Done <-chan struct{}
}

// A Finder finds the secrets in a file's text, ordered by where they start. A [Detector] is
// one, and so are a scanner's own rules. It must be safe for concurrent use.
type Finder interface {
	FindInFile(f File, text []byte) []Match
}

// The rules that know a value by its name and place. They have no pattern, and
// every detector applies them to files.
var (
	passwordRule      = Rule{ID: "password", Description: "Value under a password's name", Category: Generic, Severity: High, Tentative: true}
	namedKeyRule      = Rule{ID: "named-key", Description: "Value under a key's or token's name", Category: Generic, Severity: High, Tentative: true}
	kubernetesRule    = Rule{ID: "kubernetes-secret", Description: "Data of a Kubernetes Secret", Category: Cloud, Severity: High, Tentative: true}
	webKeyRule        = Rule{ID: "jwk", Description: "Private part of a JSON Web Key", Category: PrivateKey, Severity: Critical, Tentative: true}
	redisPasswordRule = Rule{ID: "redis-acl-password", Description: "Password of a Redis user", Category: Database, Severity: High, Tentative: true}
	randomRule        = Rule{ID: "random-setting", Description: "Random value in a configuration file", Category: Generic, Severity: Medium, Tentative: true}
)

// FindInFile is [Detector.Find] for a file's text, or a large part of it. It also
// finds values by their name and place, such as DB_PASSWORD=…, and reads past a
// terminal's colour codes. Matches do not overlap.
func (d *Detector) FindInFile(f File, text []byte) []Match {
	plain, gaps := withoutColours(text)
	set := d.fileKeywords()
	keywords := set.in(nil, plain, 0, len(plain))
	doc := &document{text: plain, kind: kindOf(f.Path), named: f.Named, done: f.Done, found: d.follow(set, keywords, plain, 0, len(plain))}
	doc.wary = f.Wary && doc.isConfig() && !doc.example
	doc.printed = f.Wary && f.Path == ""
	if !doc.generated {
		doc.findByName(keywords)
		doc.findByPlace()
		doc.findInColumns(f.Head)
	}
	if gaps != nil {
		for i, c := range doc.found {
			doc.found[i].Start, doc.found[i].End = gaps.original(c.Start), gaps.original(c.End-1)+1
		}
		// A colour may be all that parts a token from the word before it.
		doc.found = append(doc.found, d.Confident().find(text, 0, len(text))...)
	}
	return merge(doc.found)
}

// A document is a text in which values are being looked for.
type document struct {
	text []byte
	kind
	wary, named bool
	// printed tells that the text has no path, and may be a configuration file as a program prints it.
	printed bool
	found   []candidate
	// line caches the last look at a line, so that a long one is read once.
	line lineState
	// tableEnd is how far printed tables have been looked for.
	tableEnd int
	// read counts the bytes that looking around has cost.
	read int
	done <-chan struct{}
}

func (d *document) isCancelled() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// reach shortens a look around once such looks have read the text many times over,
// as only a contrived one makes them. That keeps time linear.
func (d *document) reach(wanted int) int {
	if d.read > 32*len(d.text)+1<<20 {
		return min(wanted, 200)
	}
	return wanted
}

func (d *document) add(rule *Rule, name string, v value) {
	d.found = append(d.found, candidate{Match{Start: v.start, End: v.end, Rule: rule, Name: name}, math.MaxInt})
}

// merge joins the candidates that overlap. A vendor's rule names the result.
func merge(found []candidate) (matches []Match) {
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Or(a.Start-b.Start, b.End-a.End, cmp.Compare(a.rank, b.rank)) })
	var rank int
	for _, c := range found {
		if len(matches) == 0 || c.Start >= matches[len(matches)-1].End {
			matches, rank = append(matches, c.Match), c.rank
			continue
		}
		last := &matches[len(matches)-1]
		if last.End = max(last.End, c.End); c.Start == last.Start { // any other name may be part of the secret
			last.Name = cmp.Or(last.Name, c.Name)
		}
		if rank == math.MaxInt && c.rank < rank {
			last.Rule, rank = c.Rule, c.rank
		}
	}
	return matches
}
