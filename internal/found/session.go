package found

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tongs/tongs/internal/lazy"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

const (
	markerStart = "[hidden:"
	// maxSize bounds a session's secrets, and apart from them what it was shown, each entry
	// counted with some overhead. Past it, that part starts anew.
	maxSize  = 2 << 20
	overhead = 400
)

const anyMarker = `\[hidden:[^\[\]\s"]+(?: +[^\[\]\s"]+)*\]`

var (
	marker = lazy.Regexp(anyMarker)
	// asValue matches a marker that is no part of prose: a URL's password, or a setting's value.
	asValue = lazy.Regexp(`(?m)(?:://[^\s:/@]*:|(?:^[ \t-]*(?:export )?|[&?;])["']?[\w.-]+["']?[ \t]*[:=][ \t]*["']?|[{,]\s*"[^"]+"\s*:\s*")(` + anyMarker + `)(?:["'@&;]|[ \t\r]*$)`)
	// asXMLValue matches a marker that is all of an element or an attribute.
	asXMLValue = lazy.Regexp(`(?:>\s*|<!\[CDATA\[|=\s*["'])(` + anyMarker + `)(?:\s*</|\]\]>|["'])`)
	opensXML   = lazy.Regexp(`\A\x{FEFF}?\s*<`)
	isHTML     = lazy.Regexp(`(?i)<(?:html|body|p|div)[\s>]`)
)

// A Secret is a value that was found, with its reference and where it came from.
type Secret struct {
	Ref    ref.Ref
	Value  resolver.Secret
	Origin string
}

// Marker returns what is shown in its place.
func (s Secret) Marker() string { return markerStart + s.Ref.String() + "]" }

// A Place is a field of a resource. The field is a path, such as /db/password.
type Place struct{ Resource, Field string }

// A Session is what one model has been kept from seeing. The zero Session is ready, and is
// safe for concurrent use.
type Session struct {
	// hiding gives a value one reference. It is held while that is stored, which may need mu.
	hiding sync.Mutex

	mu    sync.Mutex
	count int
	memory
	shown     map[string][]sight // by resource
	shownSize int
}

// A sight is what was shown for a field's value.
type sight struct{ field, shown, actual string }

type memory struct {
	size    int
	secrets map[string]*Secret // by value; nil for one that the model has sent itself
	masker  *mask.Masker
}

func (s *Session) makeRoom(size int) {
	if s.size += size + overhead; s.size > maxSize || s.secrets == nil {
		s.memory = memory{size: size, secrets: map[string]*Secret{}}
	}
}

// Sanitizer hides the secrets found so far. It is nil if there are none.
func (s *Session) Sanitizer() *mask.Masker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.masker
}

// Sent notes a value that the model knows, as it has written it.
func (s *Session) Sent(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, met := s.secrets[value]; !met {
		s.makeRoom(len(value))
		s.secrets[value] = nil
	}
}

// Hide returns the marker for a value, or the value if the model has sent it. If the value is
// new and keep is set, that may store it and return where. Otherwise it gets found://ID.
func (s *Session) Hide(origin, name, value string, keep func(name string, value resolver.Secret) ref.Ref) string {
	s.hiding.Lock()
	defer s.hiding.Unlock()
	s.mu.Lock()
	known, met := s.secrets[value]
	s.mu.Unlock()
	if known != nil {
		return known.Marker()
	} else if met {
		return value
	}
	secret := &Secret{Value: resolver.NewSecret(value), Origin: origin}
	if name = plainName(name, value); keep != nil {
		secret.Ref = keep(name, secret.Value)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if secret.Ref.IsZero() {
		s.count++
		secret.Ref = ref.MustParse(fmt.Sprintf("found://%d-%s", s.count, name))
	}
	if s.makeRoom(len(value)); s.masker == nil {
		s.masker = mask.New()
	}
	s.secrets[value] = secret
	_ = s.masker.Learn(secret.Ref.String(), value) // one that is too short is still hidden in its place
	return secret.Marker()
}

var unplain = lazy.Regexp(`[^A-Za-z0-9_]+`)

// plainName makes a field's name fit for a reference. One that may be a secret itself gives way.
func plainName(name, value string) string {
	if name = strings.Trim(unplain().ReplaceAllString(name, "-"), "-"); name == "" || len(name) > 40 || strings.Contains(name, value) {
		return "secret"
	}
	return name
}

// Secret looks one up by its reference.
func (s *Session) Secret(r ref.Ref) (Secret, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.secrets {
		if secret != nil && secret.Ref == r {
			return *secret, true
		}
	}
	return Secret{}, false
}

// Showed notes that the model saw shown at a place that holds actual.
func (s *Session) Showed(at Place, shown, actual string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := sight{at.Field, shown, actual}
	if shown == actual || actual == "" || slices.Contains(s.shown[at.Resource], seen) {
		return
	}
	size := len(shown) + len(actual) + overhead
	if s.shownSize += size; s.shownSize > maxSize || s.shown == nil {
		s.shown, s.shownSize = map[string][]sight{}, size
	}
	s.shown[at.Resource] = append(s.shown[at.Resource], seen)
}

// Restore returns what to write in place of a text that the model sends to one of the places.
// That is the text itself, unless it is just what was shown there. It is an error if a marker
// would take the place of a secret.
func (s *Session) Restore(text string, places ...Place) (string, error) {
	markers := marker().FindAllString(text, -1)
	if markers == nil {
		return text, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := ""
	for _, at := range places {
		for _, seen := range slices.Backward(s.shown[at.Resource]) {
			switch {
			// A write may leave out what the reply had around its fields, such as data.
			case seen.field != at.Field && (at.Field == "" || !strings.HasSuffix(seen.field, at.Field)):
			case seen.shown == text:
				return seen.actual, nil
			case strings.Contains(seen.shown, markers[0]):
				changed = markers[0]
			}
		}
	}
	value := asValue().FindStringSubmatch(text)
	if value == nil && opensXML().MatchString(text) && !isHTML().MatchString(text) {
		value = asXMLValue().FindStringSubmatch(text)
	}
	switch {
	case markers[0] == strings.TrimSpace(text):
		return "", misplaced(markers[0])
	case changed != "":
		return "", fmt.Errorf("the text around %s has changed, so the marker would be written over the secret; "+
			"send that field as it was shown, or leave it out", changed)
	case value != nil:
		return "", misplaced(value[1])
	}
	return text, nil
}

// misplaced is the error for a marker that is sent to where it did not come from.
func misplaced(marker string) error {
	text := fmt.Sprintf("%.200s is a marker, and would be written in place of a secret; it gets its value back "+
		"only in the URL and field that it came from, so leave the field out", marker)
	if label := strings.TrimSuffix(strings.TrimPrefix(marker, markerStart), "]"); Handle("{{"+label+"}}") != (ref.Ref{}) {
		text += ". To send the secret there on purpose, write {{" + label + "}} as a whole value in an api_call's body or a wrapped server's arguments, which the user must approve"
	}
	return errors.New(text)
}

// Handle returns the reference if text is nothing but a placeholder for a found or minted secret.
func Handle(text string) (r ref.Ref) {
	if inner, ok := strings.CutSuffix(text, "}}"); ok && (strings.HasPrefix(text, "{{found://") || strings.HasPrefix(text, "{{local://minted/")) {
		r, _ = ref.Parse(inner[len("{{"):])
	}
	return r
}
