package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tongs/tongs/internal/words"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
)

const (
	// MaxPrompt bounds what the person says in one turn, in bytes.
	MaxPrompt = 1 << 20
	// maxURLs bounds what one prompt grants. One with more is a paste, and a choice
	// among many URLs can spell out a message.
	maxURLs = 8

	marker = "[hidden:"
)

// ErrLongPrompt is the error for a prompt past [MaxPrompt].
var ErrLongPrompt = fmt.Errorf("the prompt is larger than the limit of %d MiB; put it in a file, and name that", MaxPrompt>>20)

// accept returns a turn's prompt as the model may see it, and grants its URLs.
func (c *Conversation) accept(ctx context.Context, t Turn) (string, error) {
	if len(t.Prompt) > MaxPrompt {
		return "", ErrLongPrompt
	}
	if strings.Contains(t.Prompt, "\x00") { // the rules would not see a secret whose letters stand apart
		return "", errors.New("the prompt holds a NUL byte, so it is binary or UTF-16 without a byte order mark; save it as UTF-8")
	}
	if !utf8.ValidString(t.Prompt) {
		t.Emit(Notice{"the prompt is not UTF-8, so the model reads \uFFFD for some of its characters"})
	}
	if err := c.Host.Runner().Preload(ctx); err != nil {
		return "", fmt.Errorf("nothing was sent, as the stored secrets cannot be masked: %w", err)
	}
	detector := c.Host.Tools().Config().Detector
	prompt, hidden := redact(c.Sanitizer, detector, strings.ToValidUTF8(t.Prompt, "\uFFFD"))
	if len(hidden) > 0 {
		t.Emit(Notice{"hidden from the model: " + strings.Join(slices.Sorted(maps.Keys(hidden)), ", ")})
	}
	typed, _ := redact(c.Sanitizer, detector, t.Typed)
	for _, url := range typedURLs(typed) {
		arguments, _ := json.Marshal(map[string]string{"url": url}) // strings always encode
		if err := c.session.Grant(ctx, "web_fetch", arguments); err != nil {
			t.Emit(Notice{"the gate cannot grant the URL that you typed: " + c.explain(err)})
			break
		}
	}
	return prompt, nil
}

// spokenSetting is how people say what a file spells KEY = value.
var spokenSetting = regexp.MustCompile(`(?i)\b(api.key|token|secret) is `)

// redact hides what the sanitizer does, and what would be a secret in a file, such as
// DB_PASSWORD=…: people paste their configuration. Unless such a value reads as words,
// the sanitizer learns it, and so also hides it where it stands without its name.
func redact(s mask.Sanitizer, detector detect.Finder, text string) (string, mask.Report) {
	text, known := mask.String(s, text, mask.Options{})
	hidden := mask.Report{}
	maps.Copy(hidden, known)
	asFile := spokenSetting.ReplaceAllStringFunc(text, strings.NewReplacer(" is ", " =  ", " ", "_").Replace) // as long as text
	var out strings.Builder
	done := 0
	for _, m := range detector.FindInFile(detect.File{Wary: true}, []byte(asFile)) {
		if value := text[m.Start:m.End]; !words.Ordinary(value) {
			_ = s.Learn(m.Rule.ID, value) // one that is too short is still hidden here
		}
		out.WriteString(text[done:m.Start] + marker + m.Rule.ID + "]")
		hidden[m.Rule.ID]++
		done = m.End
	}
	text, _ = mask.String(s, out.String()+text[done:], mask.Options{KnownOnly: true})
	return text, hidden
}

var urlShape = regexp.MustCompile("(?i)\\bhttps?://[^\\s<>\"`]+")

// typedURLs returns the URLs in a masked prompt. Where punctuation may or may not
// be a part of one, it returns both readings.
func typedURLs(prompt string) (urls []string) {
	found := urlShape.FindAllString(prompt, -1)
	if slices.Sort(found); len(slices.Compact(slices.Clone(found))) > maxURLs {
		return nil
	}
	for _, url := range slices.Compact(found) {
		if strings.Contains(url, marker) {
			continue
		}
		if urls = append(urls, url); trimURL(url) != url {
			urls = append(urls, trimURL(url))
		}
	}
	return urls
}

// trimURL takes off what ends the sentence, and a bracket that the URL did not open.
func trimURL(url string) string {
	unopened := map[byte]int{
		')': strings.Count(url, ")") - strings.Count(url, "("),
		']': strings.Count(url, "]") - strings.Count(url, "["),
	}
	for {
		url = strings.TrimRight(url, ".,;:!?'*’”。，")
		last := url[len(url)-1]
		if unopened[last] <= 0 {
			return url
		}
		unopened[last]--
		url = url[:len(url)-1]
	}
}
