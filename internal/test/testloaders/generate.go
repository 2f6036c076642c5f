package testloaders

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/test/testsecret"
)

// Names are those that made-up files set.
var Names = strings.Fields("HOST PORT NOTE COLOR LEVEL API_KEY DB_PASSWORD SESSION_SECRET MAIL_TOKEN DATABASE_URL CACHE_URL 2FA_SECRET")

// A Generator makes up lines from a seed.
type Generator struct {
	*rand.Rand
	// Secrets are the random parts that it has put into lines.
	Secrets []string
}

// NewGenerator returns the generator for a seed.
func NewGenerator(seed int) *Generator {
	return &Generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
}

func (g *Generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *Generator) secret() string {
	g.Secrets = append(g.Secrets, testsecret.From(fmt.Sprint(g.Uint64()), testsecret.Alnum, 24))
	return g.Secrets[len(g.Secrets)-1]
}

// oddities are what loaders differ over.
var oddities = []string{
	`$`, `$$`, `\$`, `\$x`, `$Unset`, `$$y`, `\n`, `\t`, `\\`, `\r`, `\"`, `\'`, `\d`, `#`, ` `, ` #`, `=`, `é`, `'`, `"`, `!`, `%`, `&`, `~`, `{`, "\n",
}

// line uses only the variables that come before name in Names, as a cycle hangs some loaders.
func (g *Generator) line(index int) string {
	name, other := Names[index], g.pick(append([]string{"FROM_SHELL", "NOWHERE"}, Names[:min(index, 9)]...)...)
	variable := g.pick("${"+other+"}", "${"+other+"}", "$"+other, "${"+other+":-other}", "${"+other+"-other}", "${"+other+":+set}")
	var value string
	switch {
	case strings.HasSuffix(name, "_URL"):
		value = "postgres://app:" + g.pick(g.secret(), "${DB_PASSWORD}") + "@" + g.pick("db", variable) + "/app"
	case strings.Contains(name, "_"):
		value = g.secret() + g.pick("", g.pick(oddities...)) + g.pick("", "x", g.pick(oddities...))
	default:
		value = g.pick("", "web", "80", variable) + g.pick("", "", "-a", g.pick(oddities...), variable)
	}
	quote := g.pick("", "", `"`, `"`, "'", "`")
	if quote == "" || strings.Contains(value, quote) {
		value = strings.ReplaceAll(value, "\n", "")
	}
	equals := g.pick("=", "=", "=", " = ")
	if strings.TrimSpace(quote+value) == "" { // Node takes the next line for the value
		return name + "="
	}
	return g.pick("", "", "", "export ", "  ", "# it's a note\n", "\n") + name + equals + quote + value + quote + g.pick("", "", " ", " # note")
}

// File returns n lines that d claims to understand, each ending with lineEnd.
func (g *Generator) File(d *dotenv.Dialect, n int, lineEnd string) (lines []string) {
	for len(lines) < n {
		line := strings.ReplaceAll(g.line(g.IntN(len(Names)))+"\n", "\n", lineEnd)
		f := &dotenv.File{Text: line}
		understood := len(d.BadLines(f)) == 0 && len(d.Entries(f)) == 1
		for _, value := range d.Load([]*dotenv.File{f}, nil, nil) {
			understood = understood && dotenv.IsKnown(value)
		}
		if understood {
			lines = append(lines, line)
		}
	}
	return lines
}
