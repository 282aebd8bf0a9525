package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/internal/fair"
	"github.com/huddle/huddle/core/pace"
)

// These scale the other waits with [CallerOptions.Outage].
const (
	// closedSooner divides it when every endpoint refuses connections, which leaves no doubt.
	closedSooner = 5
	// checksPerOutage divides it into the time between health checks.
	checksPerOutage = 3
)

// CallerOptions says who is calling.
type CallerOptions struct {
	// Model is a key of the map that [New] was given.
	Model   string
	AgentID int64
	// Place pins the agent to a replica.
	Place int
	Seed  int64
	// Outage is how long the model may fail before [ErrUnavailable]. 0 is the default limit.
	Outage time.Duration
	// Admit, if set, is asked before each request to the model, but not before
	// its retries. Its error ends the call.
	Admit func(context.Context) error
	// Record gets every attempt, with a context that never ends. Its error ends the call.
	Record func(context.Context, experiment.ModelCall) error
}

// Caller is one agent's way to its model. It is safe for concurrent use, but
// serves one request at a time, so that no agent gains by sending many.
type Caller struct {
	pool    *pool
	options CallerOptions
	// turn is held by the request being served, and lobby by each that a handler has in memory.
	turn, lobby *fair.Slots

	mu sync.Mutex
	// last is the latest request, and draws how many samples of it have been used up.
	last  [sha256.Size]byte
	draws int
}

// Caller returns an agent's caller. It panics if the gateway has no such model.
func (g *Gateway) Caller(o CallerOptions) *Caller {
	p, err := g.pool(o.Model)
	if err != nil {
		panic(err)
	}
	o.Outage = cmp.Or(o.Outage, experiment.DefaultLimits().ModelOutage)
	return &Caller{pool: p, options: o, turn: fair.NewSlots(1), lobby: fair.NewSlots(maxOpenRequests)}
}

// ContextWindow is how many tokens a request and its reply may have together.
func (c *Caller) ContextWindow() int { return int(c.pool.window.Load()) }

// MaxOutputTokens is the bound on each reply, or 0 if that is left to the server.
func (c *Caller) MaxOutputTokens() int { return c.pool.maxOutputTokens() }

// Complete asks the model for its next message, which with forbidTools has no
// calls. The response has exactly one choice. An error is [ErrOverflow],
// [ErrRejected], [ErrUnavailable], that of Admit or Record, or the cause of ctx.
func (c *Caller) Complete(ctx context.Context, messages []Encoded, tools []openai.Tool, forbidTools bool) (openai.ChatCompletionResponse, error) {
	options := fields{}
	if len(tools) > 0 {
		options["tools"] = encode(tools)
	}
	if forbidTools {
		options["tool_choice"] = encode("none")
	}
	chat := c.pool.newChatRequest(messages, options)
	release, err := c.turn.Take(ctx, c.options.AgentID)
	if err != nil {
		return openai.ChatCompletionResponse{}, err
	}
	defer release()
	got, err := c.complete(ctx, chat)
	if err != nil {
		return openai.ChatCompletionResponse{}, err
	}
	return got.normalise(chat, c.ContextWindow()), nil
}

// call is one request's way through its attempts.
type call struct {
	*Caller
	chat  *chatRequest
	began time.Time
	// draw picks the sample. It changes only when the last sample may be what failed.
	draw int
	// detour moves the request on from replicas that keep failing it.
	detour int
	// strikes counts the faults that this request met on replicas that work.
	strikes map[faultKind]int
}

func (c *Caller) complete(ctx context.Context, chat *chatRequest) (reply, error) {
	if c.options.Admit != nil {
		if err := c.options.Admit(ctx); err != nil {
			return reply{}, fmt.Errorf("admit a model call: %w", err)
		}
	}
	c.mu.Lock()
	if c.last != chat.digest {
		c.last, c.draws = chat.digest, 0
	}
	this := &call{Caller: c, chat: chat, began: time.Now(), draw: c.draws, strikes: map[faultKind]int{}}
	c.mu.Unlock()
	got, err := this.persist(ctx)
	if err == nil || errors.Is(err, ErrRejected) {
		c.mu.Lock()
		c.draws = this.draw + 1
		c.mu.Unlock()
	}
	return got, err
}

func (c *call) persist(ctx context.Context) (reply, error) {
	patience := c.pool.gateway.patience
	for failures := 1; ; failures++ {
		r, err := c.awaitReplica(ctx)
		if err != nil {
			return reply{}, err
		}
		got, f, err := c.attempt(ctx, r)
		if f == nil || err != nil {
			return got, err
		}
		if err := c.judge(ctx, r, f); err != nil {
			return reply{}, err
		}
		if !r.usable() {
			continue // To another replica, or to wait for one.
		}
		wait := max(f.retryAfter, pace.Backoff(failures, patience.firstRetry, patience.longestRetry))
		if err := pace.Sleep(ctx, wait); err != nil {
			return reply{}, err
		}
	}
}

// awaitReplica returns a replica that is up, unless none is for too long.
func (c *call) awaitReplica(ctx context.Context) (*replica, error) {
	patience := c.pool.gateway.patience
	for probes := 1; ctx.Err() == nil; probes++ {
		if r := c.pool.choose(c.options.Place + c.detour); r != nil {
			return r, nil
		}
		// A hung server would hold the probe for far longer than the limit.
		timed, cancel := context.WithTimeout(ctx, max(c.options.Outage-c.pool.silence(c.began), patience.leastInterval))
		_ = c.pool.probeAll(timed) // Each replica keeps its own result.
		cancel()
		closed, err := c.pool.whyDown()
		if err == nil || ctx.Err() != nil {
			continue
		}
		silence, limit := c.pool.silence(c.began), c.options.Outage
		if closed {
			limit /= closedSooner
		}
		if silence >= limit {
			return nil, &outageError{model: c.pool.name, silence: silence, cause: err}
		}
		wait := pace.Backoff(probes, patience.firstRetry, patience.recheck)
		if f, ok := errors.AsType[*fault](err); ok {
			wait = max(wait, f.retryAfter)
		}
		_ = pace.Sleep(ctx, min(wait, limit-silence)) // The loop sees the end of ctx.
	}
	return nil, context.Cause(ctx)
}

// attempt sends the request once, and records that.
func (c *call) attempt(ctx context.Context, r *replica) (reply, *fault, error) {
	asked := time.Now()
	release, err := r.take(ctx, c.options.AgentID)
	record := experiment.ModelCall{Endpoint: r.String(), Queued: time.Since(asked)}
	var got reply
	var f *fault
	if err == nil {
		sent := time.Now()
		leave := r.load.enter(sent)
		got, f = c.send(ctx, r)
		ended := time.Now()
		record.Served, record.Share = ended.Sub(sent), leave(ended)
		release()
		record.PromptTokens, record.CachedTokens, record.CompletionTokens = got.Usage.Prompt, got.Usage.Details.Cached, got.Usage.Completion
		if f != nil {
			record.Error, err = f.text, context.Cause(ctx)
		}
	}
	if err != nil {
		record.Error = c.pool.scrub(experiment.CutOffPrefix + err.Error())
	}
	if c.options.Record != nil {
		if err := c.options.Record(context.WithoutCancel(ctx), record); err != nil {
			return reply{}, nil, fmt.Errorf("record a model call: %w", err)
		}
	}
	return got, f, err
}

func (c *call) send(ctx context.Context, r *replica) (reply, *fault) {
	if !r.usable() {
		return reply{}, &fault{kind: broken, text: "not sent: the endpoint went down while the request was queued"}
	}
	ctx, stop := r.watched(ctx, max(c.options.Outage/checksPerOutage, c.pool.gateway.patience.leastInterval))
	defer stop()
	got, f := r.complete(ctx, c.chat.api, c.chat.body(c.seed()), c.pool.model.Timeout)
	if f == nil {
		r.markServing()
	}
	return got, f
}

// seed is a function of the agent and the request, so that a run can be replayed.
// It has 31 bits, which every server takes.
func (c *call) seed() uint32 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %d", c.options.Seed, c.chat.digest, c.draw))
	return binary.BigEndian.Uint32(sum[:]) >> 1
}

// judge tells a fault of the replica from a fault of the request, and returns
// an error if the request is not worth another attempt.
func (c *call) judge(ctx context.Context, r *replica, f *fault) error {
	if f.kind == overflowed {
		return fmt.Errorf("%w: %w", ErrOverflow, f)
	}
	if !r.usable() {
		return nil
	}
	// A server that is full of our own requests would refuse a probe too, yet it is up.
	if full := f.kind == busy && r.load.busy(); !full && r.probe(ctx) != nil {
		return context.Cause(ctx)
	}
	c.strikes[f.kind]++
	strikes := c.strikes[f.kind]
	if strikes >= tolerance[f.kind] {
		return fmt.Errorf("%w: %s: %w", ErrRejected, r, f)
	}
	if f.kind == hung || (f.kind != busy && strikes > 1) {
		c.draw++
		c.detour++
	}
	return nil
}
