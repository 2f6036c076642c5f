package detect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Detector finds what a set of rules matches. It is safe for concurrent use.
type Detector struct {
	// Each part is made on first use, as a short-lived process often needs none.
	rules func() []*compiled
	// keywords are the rules', and fileKeywords also those of names, so that a text is read once.
	keywords, fileKeywords func() *keywordSet
	// confident leaves out the tentative rules.
	confident bool
}

// A Match is a secret at text[Start:End].
type Match struct {
	Start, End int
	// Rule belongs to the detector, and must not be changed.
	Rule *Rule
	// Name is the key that the secret stands under, if that is what gave it away.
	Name string
}

// Default returns the detector of the built-in rules.
func Default() *Detector { return builtin() }

var builtin = sync.OnceValue(func() *Detector { return build(Builtin) })

// New returns a detector of rules. Where two match one text, the earlier wins.
func New(rules ...Rule) (*Detector, error) {
	for _, r := range rules {
		if err := r.validate(); err != nil {
			return nil, fmt.Errorf("rule %q: %w", r.ID, err)
		}
	}
	rules = slices.Clone(rules)
	return build(func() []Rule { return rules }), nil
}

func (r Rule) validate() error {
	const idBytes = "abcdefghijklmnopqrstuvwxyz0123456789.-_"
	switch {
	case r.ID == "" || strings.Trim(strings.ToLower(r.ID), idBytes) != "":
		return errors.New("an id holds only letters, digits, dots, dashes and underscores")
	case r.Anywhere && !r.Tentative:
		return errors.New("a rule that matches anywhere must be tentative")
	case len(r.Keywords) == 0 && !r.Anywhere || slices.ContainsFunc(r.Keywords, func(k string) bool { return len(k) < minKeyword }):
		return fmt.Errorf("it needs keywords, each of at least %d bytes", minKeyword)
	case r.Before < 0 || r.Before > maxBefore:
		return fmt.Errorf("a match can start at most %d bytes before its keyword", maxBefore)
	case r.Severity.String() == "":
		return errors.New("it needs a severity")
	case r.find != nil:
		return nil
	case r.Pattern == "":
		return errors.New("it needs a pattern")
	}
	_, err := regexp.Compile(r.Pattern)
	return err
}

func build(list func() []Rule) *Detector {
	rules := sync.OnceValue(func() (all []*compiled) {
		for _, r := range list() {
			all = append(all, newCompiled(r))
		}
		return all
	})
	keywords := func() *keywordSet {
		s := new(keywordSet)
		for i, r := range rules() {
			if len(r.Keywords) == 0 {
				s.keywordless = append(s.keywordless, i)
			}
			for _, keyword := range r.Keywords {
				s.add(keyword, i, r.AnyCase)
			}
		}
		return s
	}
	return &Detector{rules: rules, keywords: sync.OnceValue(keywords), fileKeywords: sync.OnceValue(func() *keywordSet { return withNames(keywords()) })}
}

// Rules returns the detector's rules.
func (d *Detector) Rules() []Rule {
	rules := make([]Rule, len(d.rules()))
	for i, r := range d.rules() {
		rules[i] = r.Rule
	}
	return rules
}

// Confident returns a detector that does not apply the tentative rules of d.
func (d *Detector) Confident() *Detector {
	return &Detector{rules: d.rules, keywords: d.keywords, fileKeywords: d.fileKeywords, confident: true}
}

// Has reports whether d has a rule with that id.
func (d *Detector) Has(id string) bool {
	return slices.ContainsFunc(d.rules(), func(r *compiled) bool { return r.ID == id })
}

// Find returns the secrets in text, in order. None lies within another.
func (d *Detector) Find(text []byte) []Match { return d.FindIn(text, 0, len(text)) }

// FindIn is [Detector.Find] for the keywords that start in text[from:to]. It reads
// from a little over 256 bytes before that to [MaxMatch] after, so a
// stream that keeps as much around each part loses nothing at their edges.
func (d *Detector) FindIn(text []byte, from, to int) []Match {
	return outermost(d.find(text, from, to))
}

// A candidate is a match before overlaps are settled. The lower rank names the rule.
type candidate struct {
	Match
	rank int
}

func (d *Detector) find(text []byte, from, to int) []candidate {
	var few [32]occurrence
	set := d.keywords()
	return d.follow(set, set.in(few[:0], text, from, to), text, from, to)
}

// follow tries the rules whose keywords occur.
func (d *Detector) follow(set *keywordSet, keywords []occurrence, text []byte, from, to int) (found []candidate) {
	rules := d.rules()
	keep := func(index, start, end int) bool {
		rule, secret := rules[index], text[start:end]
		if end == start || isSample(secret) || rule.Check != nil && !rule.Check(secret) {
			return false
		}
		found = append(found, candidate{Match{Start: start, End: end, Rule: &rule.Rule}, index})
		return true
	}
	var run attempts
	var anywhere []int
	if !d.confident {
		anywhere = slices.Clip(set.keywordless)
	}
	for _, o := range keywords {
		at, index := o.at, o.rule
		if index < 0 { // a name's
			continue
		}
		switch rule := rules[index]; {
		case d.confident && rule.Tentative:
		case rule.Anywhere:
			if !slices.Contains(anywhere, index) {
				anywhere = append(anywhere, index)
			}
		case rule.Before == 0 && rule.find == nil && insideWord(text, at) || !run.allow(text, at, index):
		default:
			if start, end := rule.match(text[:min(len(text), at+MaxMatch)], at); keep(index, start, end) {
				run.rules = run.rules[:0]
			}
		}
	}
	for _, index := range anywhere {
		for _, groups := range rules[index].pattern().FindAllSubmatchIndex(text[from:to], -1) {
			start, end := secretOf(groups)
			keep(index, from+start, from+end)
		}
	}
	return found
}

// outermost sorts candidates, and drops those that lie within another.
func outermost(found []candidate) (matches []Match) {
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(a.Start-b.Start, b.End-a.End, a.rank-b.rank) })
	for _, m := range found {
		if len(matches) == 0 || m.End > matches[len(matches)-1].End {
			matches = append(matches, m.Match)
		}
	}
	return matches
}

// attempts keeps time linear. Each try of a pattern may read to the end of the
// token, so one token gets only a few tries of each rule.
type attempts struct {
	last  int
	rules []int
}

func (a *attempts) allow(text []byte, at, rule int) bool {
	const most = 4
	for i := at - 1; i >= a.last && len(a.rules) > 0; i-- {
		if !isTokenByte(text[i]) {
			a.rules = a.rules[:0]
		}
	}
	a.last = at
	tries := 0
	for _, tried := range a.rules {
		if tried == rule {
			tries++
		}
	}
	if tries < most {
		a.rules = append(a.rules, rule)
	}
	return tries < most
}
