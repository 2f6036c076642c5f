package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/internal/filelock"
	"github.com/tongs/tongs/internal/found"
	"github.com/tongs/tongs/internal/words"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// maxMinted bounds the minted secrets in the store, for each team client and for all others together.
const maxMinted, maxMintedAtOnce = 1000, 20

// minting makes choosing a name and storing under it one step in this process.
var minting sync.Mutex

// sessionOf returns what has been found for a session.
func (r *Runner) sessionOf(id string) *found.Session {
	s, ok := r.sessions.Load(id)
	if !ok {
		s, _ = r.sessions.LoadOrStore(id, new(found.Session))
	}
	return s.(*found.Session)
}

// Forget stops a session's background commands and drops the secrets that were found for it, once it has ended.
func (r *Runner) Forget(session string) {
	r.backgrounds.forget(session)
	r.sessions.Delete(session)
}

// Conceal puts a marker in the place of each secret that text holds by its form, name or
// place, and that the sanitizer does not know. The name, if any, is that of text's column or
// header. If the call writes to source, a service or a database, a new value is stored, as it
// may be the only copy. The result must still be masked.
func (c *Call) Conceal(ctx context.Context, source, name, text string) string {
	return found.Replace(c.runner.detector, name, text, c.hider(ctx, source))
}

// spare notes that the model may know value, and returns it.
func (c *Call) spare(_, value string) string {
	c.found.Sent(value)
	return value
}

// hider returns what makes a marker of a secret that came from source.
func (c *Call) hider(ctx context.Context, source string) func(name, value string) string {
	var keep func(string, resolver.Secret) ref.Ref
	if source != "" && c.plan.Action.Effect >= flow.Write {
		keep = func(name string, value resolver.Secret) ref.Ref {
			if text := value.Reveal(); len(text) < 20 && words.Ordinary(text) { // no generated one, and it would garble text for good
				return ref.Ref{}
			}
			return c.mint(ctx, source, name, value)
		}
	}
	return func(name, value string) string {
		masked, _ := mask.String(c.runner.sanitizer, value, forPrograms)
		isKnown := strings.HasPrefix(masked, "[hidden:") && strings.Index(masked, "]") == len(masked)-1
		if isKnown || strings.Contains(c.arguments, value) {
			return value
		}
		marker := c.found.Hide(c.plan.Target, name, value, keep)
		if marker != value {
			c.Hid(mask.Report{name: 1})
		}
		return marker
	}
}

// mintedFolder keeps a team's clients apart.
func mintedFolder(caller Caller) string {
	if caller.Client == "" {
		return "minted"
	}
	return "minted/clients/" + caller.Session
}

// mint returns the zero reference if the value is in memory only, and then says so.
func (c *Call) mint(ctx context.Context, source, name string, value resolver.Secret) ref.Ref {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	r, err := ref.Ref{}, fmt.Errorf("one reply may mint %d", maxMintedAtOnce)
	if c.minted++; c.minted <= maxMintedAtOnce {
		origin := time.Now().UTC().Format(time.RFC3339) + " " + mask.Head(c.sanitizer, c.plan.Target, 200).String()
		r, err = c.runner.storeMinted(ctx, mintedFolder(c.caller), source, name, origin, value)
	}
	if err != nil {
		c.warn(fmt.Sprintf("a new secret in the reply is in memory only, and is lost when this session ends, as it could not be stored: %v", c.MaskError(err)))
		return ref.Ref{}
	}
	c.Note("minted " + r.String())
	return r
}

func (r *Runner) storeMinted(ctx context.Context, folder, source, name, origin string, value resolver.Secret) (none ref.Ref, _ error) {
	store := r.preloader.Load().Resolvers
	if store[allStored.Scheme()] == nil {
		return none, errors.New("there is no store")
	}
	minting.Lock()
	defer minting.Unlock()
	if r.locks != "" {
		unlock, err := filelock.Lock(ctx, filepath.Join(r.locks, "minted.lock"), 0)
		if err != nil {
			return none, err
		}
		defer unlock()
	}
	all, err := store.List(ctx, allStored)
	if err != nil {
		return none, err
	}
	all = slices.DeleteFunc(all, func(stored ref.Ref) bool { return path.Dir(path.Dir(stored.Path())) != folder })
	if len(all) >= maxMinted {
		return none, fmt.Errorf("%d minted secrets are stored already", len(all))
	}
	last := 0
	for _, stored := range all {
		digits, _, _ := strings.Cut(path.Base(stored.Path()), "-")
		n, _ := strconv.Atoi(digits) // a person may have named it otherwise
		last = max(last, n)
	}
	at, err := ref.Parse(fmt.Sprintf("local://%s/%s/%d-%s", folder, strings.ReplaceAll(source, "/", "-"), last+1, name))
	if err != nil {
		return none, err
	}
	return at, store.StoreFrom(ctx, at, value, origin)
}

// A foundHold lends a secret that lies in a session's memory.
type foundHold struct{ value resolver.Secret }

func (h foundHold) Credential() resolver.Credential { return resolver.Value(h.value) }
func (foundHold) Reject()                           {}
func (foundHold) Release()                          {}
func (foundHold) Ending() <-chan struct{}           { return nil }

// A callSanitizer is the runner's as one call needs it: it hides the words that the call was
// given, and for a model what has been found in its session.
type callSanitizer struct{ *Call }

func (s callSanitizer) Learn(label, value string) error {
	return s.runner.sanitizer.Learn(label, value)
}

func (s callSanitizer) Writer(w io.Writer, opts mask.Options) mask.Stream {
	opts.Given = s.wasGiven
	if opts.KnownOnly && s.isCommands() { // which would else lose what it has written itself
		opts.Spare = func(value string) bool { return s.parent.wasGiven(value) && !s.wasGiven(value) }
	}
	if own := s.found.Sanitizer(); own != nil && !opts.KnownOnly {
		return layered{s.runner.sanitizer, own}.Writer(w, opts)
	}
	return s.runner.sanitizer.Writer(w, opts)
}

func (c *Call) wasGiven(value string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.given, func(given string) bool { return strings.Contains(given, value) })
}
