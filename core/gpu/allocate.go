package gpu

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// dispatch grants what can be granted, and turns away those that have waited
// too long for what is unavailable.
func (p *Pool) dispatch() {
	defer p.unlockIdle()
	p.survey()
	for p.grantNext() {
	}
	for _, w := range slices.Clone(p.queue.waiting) {
		switch err := p.shortfall(w.Request); {
		case err == nil:
			w.unavailableSince = time.Time{}
		case w.unavailableSince.IsZero():
			w.unavailableSince = time.Now()
		case time.Since(w.unavailableSince) >= patience:
			p.answer(w, nil, err)
		}
	}
}

// grantNext serves the first request that can be. The first that waits only
// for short leases keeps what it could use from those behind it, so that small
// requests do not starve a large one.
func (p *Pool) grantNext() bool {
	if !slices.ContainsFunc(p.slots, func(s *slot) bool { return s.state == Free }) {
		return false
	}
	var kept []*slot
	keeping := false
	open := func(s *slot) bool { return s.state == Free && !slices.Contains(kept, s) }
	for _, w := range p.queue.inOrder() {
		wanted := p.coresFor(w.Request)
		cards, cores := p.cardsAmong(w.Request, open), filter(p.cores, open)
		if len(cards) >= w.Cards && len(cores) >= wanted {
			cards = cards[:w.Cards]
			lease := p.grant(w.Request, slices.Concat(cards, nearestFirst(cores, cards)[:wanted]))
			lease.Waited = time.Since(w.since)
			p.answer(w, lease, nil)
			return true
		}
		if keeping || len(p.cardsAmong(w.Request, (*slot).soonOurs)) < w.Cards || len(filter(p.cores, (*slot).soonOurs)) < wanted {
			continue
		}
		keeping, kept = true, slices.Concat(cards[:min(len(cards), w.Cards)], cores[:min(len(cores), wanted)])
	}
	return false
}

func filter(slots []*slot, keep func(*slot) bool) (kept []*slot) {
	for _, s := range slots {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

func (p *Pool) cardsAmong(r Request, keep func(*slot) bool) []*slot {
	return filter(p.cards, func(s *slot) bool { return r.allows(s.name) && keep(s) })
}

// coresFor caps a request at its cards' part of the cores, so that a lack of
// cores idles as few cards as it can.
func (p *Pool) coresFor(r Request) int {
	if r.Cards == 0 {
		return min(r.Cores, len(p.cores))
	}
	return min(r.Cores, len(p.cores), max(1, len(p.cores)*r.Cards/max(1, len(p.cards))))
}

func nearestFirst(cores, cards []*slot) []*slot {
	near := func(core *slot) bool {
		return slices.ContainsFunc(cards, func(s *slot) bool { return s.card.NearCPUs.overlaps(core.cpus) })
	}
	return append(filter(cores, near), filter(cores, func(core *slot) bool { return !near(core) })...)
}

func (p *Pool) answer(w *waiter, lease *Lease, err error) {
	p.queue.remove(w)
	w.lease, w.err = lease, err
	close(w.done)
}

// grant hands out slots that are locked.
func (p *Pool) grant(r Request, slots []*slot) *Lease {
	lease := &Lease{pool: p, request: r, since: time.Now(), slots: slots, faulted: make(chan struct{})}
	for _, s := range slots {
		s.lease, s.state = lease, Leased
		lease.CPUs = append(lease.CPUs, s.cpus...)
		if s.card != nil {
			lease.Cards = append(lease.Cards, s.name)
		}
	}
	slices.Sort(lease.CPUs)
	p.leases = append(p.leases, lease)
	p.queue.began(r)
	return lease
}

func (p *Pool) release(l *Lease) {
	p.noticeLost(l)
	p.noticeRepeats(l)
	l.released = true
	for _, s := range l.slots {
		s.lease, s.released = nil, time.Now()
	}
	p.leases = slices.DeleteFunc(p.leases, func(other *Lease) bool { return other == l })
	p.queue.ended(l.request, time.Since(l.since))
}

// impossible explains why the host could not meet a request even if it were idle.
func (p *Pool) impossible(r Request) error {
	switch {
	case r.Cards < 0 || r.Cores < 0:
		return fmt.Errorf("cannot lease %d GPUs and %d cores", r.Cards, r.Cores)
	case r.Cards > 0 && p.absent != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, p.absent)
	}
	if allowed := len(p.cardsAmong(r, func(*slot) bool { return true })); allowed < r.Cards {
		return fmt.Errorf("%w: %d wanted, but the host has %d, of which %d may be used; see `huddle gpus`", ErrUnavailable, r.Cards, len(p.cards), allowed)
	}
	return nil
}

// shortfall explains why waiting will not meet a request, as of the last survey.
func (p *Pool) shortfall(r Request) error {
	blocked := func(s *slot) bool {
		return !s.soonOurs() && s.state != Elsewhere && (s.state != Leased || !r.Pinned)
	}
	cards, cores := p.cardsAmong(r, blocked), filter(p.cores, blocked)
	if len(p.cores)-len(cores) < p.coresFor(r) {
		return fmt.Errorf("%w: %s", ErrUnavailable, explain(cores))
	}
	if usable := len(p.cardsAmong(r, func(s *slot) bool { return !blocked(s) })); usable < r.Cards {
		return fmt.Errorf("%w: %d wanted, %d usable: %s; see `huddle gpus`", ErrUnavailable, r.Cards, usable, explain(cards))
	}
	return nil
}

func explain(blocked []*slot) string {
	reasons := make([]string, len(blocked))
	for i, s := range blocked {
		reasons[i] = fmt.Sprintf("%s is %s (%s)", s.name, s.state, s.detail)
		if s.state == Leased {
			reasons[i] = fmt.Sprintf("%s is pinned to %s", s.name, s.lease.request.Holder)
		}
	}
	return strings.Join(reasons, ", ")
}
