package dashboard

import (
	"slices"
	"time"
)

// A span is a choice of how far back the chart reaches.
type span struct {
	Name, Label string
	bars        int
	step        time.Duration
	layout      string
}

var spans = []span{
	{"hour", "Hour", 60, time.Minute, "15:04"},
	{"day", "24 hours", 48, 30 * time.Minute, "15:04"},
	{"month", "30 days", 30, 24 * time.Hour, "Jan 2"},
}

func spanNamed(name string) span {
	if i := slices.IndexFunc(spans, func(s span) bool { return s.Name == name }); i >= 0 {
		return spans[i]
	}
	return spans[1]
}

// The chart's units. The browser stretches them to fit.
const (
	chartHeight = 200
	barPitch    = 10
)

type chart struct {
	counts
	Width, Peak int
	Bars        []bar
	// Ticks label the starts of six equal stretches.
	Ticks []string
}

type bar struct {
	counts
	X     int
	Label string
	Stack []segment
}

type segment struct {
	Class     string
	Y, Height int
}

// chart lines its bars up with the clock in now's zone. The last one holds now.
func (t *tally) chart(s span, now time.Time) chart {
	_, offset := now.Zone()
	shift := time.Duration(offset) * time.Second
	first := now.Add(shift).Truncate(s.step).Add(-shift - time.Duration(s.bars-1)*s.step).In(time.FixedZone("", offset))
	c := chart{Width: s.bars * barPitch, Bars: make([]bar, s.bars)}
	for i := range c.Bars {
		b, start := &c.Bars[i], first.Add(time.Duration(i)*s.step)
		b.X, b.Label = i*barPitch+1, start.Format(s.layout)
		for minute := range int64(s.step / time.Minute) {
			b.counts = b.plus(t.minutes[start.Unix()/60+minute])
		}
		c.counts, c.Peak = c.plus(b.counts), max(c.Peak, b.Total())
		if i%(s.bars/6) == 0 {
			c.Ticks = append(c.Ticks, b.Label)
		}
	}
	for i := range c.Bars {
		c.Bars[i].stack(c.Peak)
	}
	return c
}

// stack leaves room above the peak, as a single refusal among thousands must still show.
func (b *bar) stack(peak int) {
	const least = 3
	y := chartHeight
	add := func(class string, count int) {
		if count > 0 {
			height := max(count*(chartHeight-2*least)/peak, least)
			y -= height
			b.Stack = append(b.Stack, segment{class, y, height})
		}
	}
	add("ok", b.OK)
	add("refused", b.Refused)
	add("failed", b.Failed)
}
