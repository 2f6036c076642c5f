package dashboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"text/template/parse"
	"time"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mask"
)

// errUnchanged tells a page that what it shows is still current.
var errUnchanged = errors.New("unchanged")

// parseTemplates makes each action end in shown, so that no template can forget to.
// The escaping for HTML comes after it.
func parseTemplates(shown func(any) string) (*template.Template, error) {
	all, err := template.New("").Funcs(template.FuncMap{
		"shown": shown, "when": when, "took": took, "number": number, "counted": counted,
	}).ParseFS(files, "templates/*.html")
	if err != nil {
		return nil, err
	}
	for _, t := range all.Templates() {
		if t.Tree != nil {
			pipeToShown(t.Tree.Root)
		}
	}
	return all, nil
}

func pipeToShown(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch n := node.(type) {
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 { // else it prints nothing
				n.Pipe.Cmds = append(n.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("shown")}})
			}
		case *parse.IfNode:
			branch = n.BranchNode
		case *parse.RangeNode:
			branch = n.BranchNode
		case *parse.WithNode:
			branch = n.BranchNode
		}
		pipeToShown(branch.List)
		pipeToShown(branch.ElseList)
	}
}

// shown masks a value, and then spells out its control and bidirectional characters.
func (s *Server) shown(value any) string {
	if n, ok := value.(int); ok {
		return strconv.Itoa(n)
	}
	return screen.Line(s.masked(fmt.Sprint(value)))
}

func (s *Server) masked(text string) string {
	text, _ = mask.String(s.app.Sanitizer, text, mask.Options{})
	return text
}

// A request is what a view or an action is given.
type request struct {
	setup
	// form is the query of a view, or the body of an action.
	form url.Values
}

// field returns what was typed, less the spaces that come with pasting.
func (r request) field(name string) string { return strings.TrimSpace(r.form.Get(name)) }

// view serves a template, filled with what load returns.
func view[T any](s *Server, name string, load func(context.Context, request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		current, err := s.preloaded(r.Context())
		var data T
		if err == nil {
			data, err = load(r.Context(), request{current, r.URL.Query()})
		}
		switch {
		case errors.Is(err, errUnchanged):
			w.WriteHeader(http.StatusNoContent)
		case err != nil:
			s.say(w, http.StatusInternalServerError, err.Error())
		default:
			s.render(w, name, data)
		}
	}
}

// action serves a form. It answers with one line, and never with the form.
func (s *Server) action(do func(context.Context, request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ParseForm() != nil { // its error may quote a piece of the body
			s.say(w, http.StatusBadRequest, "the form is malformed or too large; a secret holds at most 1 MiB")
			return
		}
		current, err := s.preloaded(r.Context())
		var done string
		if err == nil {
			done, err = do(r.Context(), request{current, r.PostForm})
		}
		if err != nil {
			s.say(w, http.StatusUnprocessableEntity, err.Error())
			return
		}
		s.say(w, http.StatusOK, done)
	}
}

func (s *Server) shell(w http.ResponseWriter, current tab) {
	s.render(w, "shell", struct {
		Current tab
		Tabs    []tab
	}{current, tabs})
}

func (s *Server) render(w http.ResponseWriter, name string, data any) {
	var page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&page, name, data); err != nil {
		s.say(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = page.WriteTo(w)
}

func (s *Server) say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, s.shown(text))
}

// when leaves out as much of the date as is today's.
func when(t time.Time) string {
	t, now := t.Local(), time.Now()
	switch {
	case t.Year() != now.Year():
		return t.Format(time.DateTime)
	case t.YearDay() != now.YearDay():
		return t.Format("Jan 2 15:04:05")
	}
	return t.Format(time.TimeOnly)
}

func took(d time.Duration) string {
	switch {
	case d <= 0:
		return ""
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 1))
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}
