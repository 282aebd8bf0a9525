package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/huddle/huddle/core/experiment"
)

// bytesPerToken is low for prose, so that a program that goes by an estimate compacts in time.
const bytesPerToken = 3

// programRequest is a request from a sandbox, whichever API it came in.
type programRequest struct {
	history []entry
	tools   toolbox
	// options are the fields that a program may choose, in the terms of Chat Completions.
	options     fields
	outputLimit int
	// native is nil, or for a Responses request the fields that only that API has.
	native        fields
	stream, aside bool
	// codexTurn is set for a request of Codex's that is no aside.
	codexTurn bool
}

// answer is a reply as a program gets it.
type answer struct {
	entry
	cutOff bool
	// blank is set for an answer that has only its usage.
	blank bool
	// usage is estimated where the server gave none.
	usage openai.Usage
}

// pick copies the named fields. Others could buy an agent more of the server than its share.
func pick(all fields, names ...string) fields {
	picked := fields{}
	for _, name := range names {
		if present(all[name]) {
			picked[name] = all[name]
		}
	}
	return picked
}

// exchange takes a request past the witness to the model, and its reply back.
func (c *Caller) exchange(ctx context.Context, w Witness, request *programRequest) (answer, error) {
	release, err := c.turn.Take(ctx, c.options.AgentID)
	if err != nil {
		return answer{}, err
	}
	defer release()
	if err := context.Cause(ctx); err != nil {
		return answer{}, err
	}
	// While the model thinks, only the encoded conversation is kept.
	history := arrange(request.history, nil)
	request.history = nil
	conversation := Conversation{Aside: request.aside, Turn: request.codexTurn}
	for _, e := range history {
		conversation.Messages = append(conversation.Messages, e.Message)
	}
	hearing, err := w.Hear(ctx, conversation)
	if err != nil {
		return answer{}, err
	}
	history = amend(history, hearing)
	chat := c.pool.translate(request, history)
	if hearing.Replay != nil {
		return replay(*hearing.Replay, chat), nil
	}
	ids := usedCallIDs(history)
	got, err := c.complete(ctx, chat)
	if err != nil {
		return answer{}, err
	}
	a := newAnswer(got, chat, c.ContextWindow())
	a.settleCalls(request.tools, ids, chat.digest[:])
	if hearing.Answered != nil {
		if err := hearing.Answered(ctx, a.Message); err != nil {
			return answer{}, fmt.Errorf("record the model's reply: %w", err)
		}
	}
	return a, nil
}

func amend(history []entry, hearing Hearing) []entry {
	var kept []entry
	insert := map[int]string{}
	for i, e := range history {
		if !hearing.Drop[i] {
			insert[len(kept)], kept = hearing.Insert[i], append(kept, e)
		}
	}
	return arrange(kept, insert)
}

// fullWindow tells Codex of an overflow in the one way that makes it compact. At
// the error, it takes its context to be the window less all the tokens it has ever used.
func fullWindow(window int) answer {
	return answer{blank: true, usage: openai.Usage{PromptTokens: window, TotalTokens: window}}
}

func (r *programRequest) hasTurns() bool {
	return slices.ContainsFunc(r.history, func(e entry) bool { return e.Role == experiment.Assistant })
}

// translate makes the request that the server gets.
func (p *pool) translate(request *programRequest, history []entry) *chatRequest {
	chosen := maps.Clone(request.options)
	if len(request.tools.functions) > 0 {
		chosen["tools"] = chatTools(request.tools.functions)
	}
	if request.outputLimit > 0 && p.maxOutputTokens() == 0 {
		chosen["max_tokens"] = encode(request.outputLimit)
	}
	chat := p.newChatRequest(chatMessages(history), chosen)
	if p.model.Responses && request.native != nil {
		return chat.asResponses(history, request.tools.functions, request.native)
	}
	return chat
}

func newAnswer(got reply, chat *chatRequest, window int) answer {
	normal := got.normalise(chat, window)
	message := normal.Choices[0].Message
	a := answer{entry: said(experiment.Assistant, message.Content), cutOff: normal.Choices[0].FinishReason == openai.FinishReasonLength, usage: normal.Usage}
	a.Reasoning = message.ReasoningContent
	if reasoningOf(got.thoughts) == a.Reasoning { // Unless a call was taken out of them.
		a.thoughts = got.thoughts
	}
	if chat.fields["tools"] != nil {
		for _, call := range message.ToolCalls {
			a.ToolCalls = append(a.ToolCalls, experiment.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
	}
	if a.usage.PromptTokens > 0 {
		a.ContextTokens = a.usage.TotalTokens
	}
	a.estimateUsage(chat)
	return a
}

func usedCallIDs(history []entry) callIDs {
	ids := callIDs{}
	for _, e := range history {
		for _, call := range e.ToolCalls {
			ids[call.ID] = true
		}
	}
	return ids
}

// settleCalls makes the calls fit to run, and to come back in a history unchanged.
func (a *answer) settleCalls(tools toolbox, ids callIDs, salt []byte) {
	for i := range a.ToolCalls {
		call := &a.ToolCalls[i]
		call.ID, call.Name = ids.claim(call.ID, salt), tools.resolve(call.Name)
		switch arguments := strings.TrimSpace(call.Arguments); {
		case a.cutOff && i == len(a.ToolCalls)-1:
			// A server may close the JSON of half a command. Left open, it is refused and the model is told.
			if json.Valid([]byte(arguments)) {
				call.Arguments = strings.TrimSuffix(arguments, "}")
			}
		case arguments == "":
			call.Arguments = "{}"
		}
	}
}

func replay(message experiment.Message, chat *chatRequest) answer {
	a := answer{entry: entry{Message: message}}
	a.Role = experiment.Assistant
	if message.ContextTokens > 1 {
		a.usage.CompletionTokens = min(estimateTokens(message), message.ContextTokens-1)
		a.usage.PromptTokens = message.ContextTokens - a.usage.CompletionTokens
	}
	a.estimateUsage(chat)
	return a
}

// estimateUsage fills in the counts that are missing, since a program compacts by them.
func (a *answer) estimateUsage(chat *chatRequest) {
	if a.usage.PromptTokens <= 0 {
		a.usage.PromptTokens = (chat.size + len(chat.fields["tools"])) / bytesPerToken
	}
	if a.usage.CompletionTokens <= 0 {
		a.usage.CompletionTokens = estimateTokens(a.Message)
	}
	a.usage.TotalTokens = a.usage.PromptTokens + a.usage.CompletionTokens
}

func estimateTokens(message experiment.Message) int {
	size := len(message.Content) + len(message.Reasoning)
	for _, call := range message.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size/bytesPerToken + 1
}

func (a answer) cachedTokens() int {
	if a.usage.PromptTokensDetails == nil {
		return 0
	}
	return a.usage.PromptTokensDetails.CachedTokens
}
