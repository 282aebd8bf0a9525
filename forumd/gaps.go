package forumd

import (
	"slices"
	"sort"
	"sync"

	"github.com/huddle/huddle/core/experiment"
)

// leastGap is the shortest stretch that is quicker to skip than to scan.
const leastGap = 128

// stretch is the posts between two numbers.
type stretch struct{ after, before int }

func (s stretch) length() int { return s.before - s.after - 1 }

// gaps remembers stretches in which a kind of scan found nothing, so that a
// member with little to see, or little unread, does not scan its whole forum each
// time. No post changes or becomes unread again, so they hold while the seats do.
type gaps struct {
	mu    sync.Mutex
	seats *experiment.Seats
	// known is in order, and no two touch.
	known []stretch
}

// outside returns the parts of s that are in no gap of at least this length, the oldest first.
func (g *gaps) outside(seats *experiment.Seats, s stretch, least int) (parts []stretch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seats == seats {
		from, to := g.touching(s)
		for _, gap := range g.known[from:to] {
			if gap.length() >= least {
				parts = append(parts, stretch{s.after, gap.after + 1})
				s.after = gap.before - 1
			}
		}
	}
	return slices.DeleteFunc(append(parts, s), func(part stretch) bool { return part.length() <= 0 })
}

func (g *gaps) add(seats *experiment.Seats, gap stretch) {
	if gap.length() < leastGap {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seats != seats {
		g.seats, g.known = seats, nil
	}
	from, to := g.touching(gap)
	if from < to {
		gap = stretch{min(gap.after, g.known[from].after), max(gap.before, g.known[to-1].before)}
	}
	g.known = slices.Replace(g.known, from, to, gap)
}

// touching gives the indexes of the gaps that overlap s or adjoin it.
func (g *gaps) touching(s stretch) (from, to int) {
	from = sort.Search(len(g.known), func(i int) bool { return g.known[i].before > s.after })
	to = sort.Search(len(g.known), func(i int) bool { return g.known[i].after >= s.before })
	return from, max(from, to)
}
