package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"

	"github.com/huddle/huddle/core/experiment"
)

// fields is a JSON object whose values pass through unread.
type fields = map[string]json.RawMessage

// object is a JSON object to be written. Its keys come out sorted, so its bytes are stable.
type object = map[string]any

// outputLimits are the two names of the bound on a reply.
var outputLimits = []string{"max_completion_tokens", "max_tokens"}

// chatRequest is a request as the server will get it, but for its seed.
type chatRequest struct {
	api *api
	// fields is in the terms of Chat Completions, and sent in those of the API. Neither has the conversation.
	fields, sent fields
	// conversation is in the terms of the API.
	conversation pieces
	// digest and size are those of the conversation as Chat Completions has it.
	digest [sha256.Size]byte
	size   int
	seeded bool
}

func (p *pool) newChatRequest(messages []Encoded, options fields) *chatRequest {
	_, seedIsSet := p.model.Body["seed"]
	settled, conversation := p.withSettings(options), list(messages)
	sum := sha256.New()
	for _, piece := range conversation {
		sum.Write(piece)
	}
	return &chatRequest{
		api: chatAPI, fields: settled, sent: settled, conversation: conversation,
		digest: [sha256.Size]byte(sum.Sum(nil)), size: conversation.size(), seeded: !seedIsSet,
	}
}

func (p *pool) withSettings(request fields) fields {
	settled := maps.Clone(request)
	settled["model"] = encode(p.model.Name)
	if p.model.MaxOutputTokens > 0 {
		settled["max_tokens"] = encode(p.model.MaxOutputTokens)
	}
	settled["stream_options"] = []byte(`{"include_usage":true}`)
	for name, value := range p.model.Body {
		if value = bytes.TrimSpace(value); len(value) == 0 || string(value) == "null" {
			delete(settled, name)
		} else {
			settled[name] = value
		}
	}
	// No setting may change what the conversation is, or what kind of reply it gets.
	delete(settled, "messages")
	if forbidsTools(request) && settled["tool_choice"] != nil {
		settled["tool_choice"] = request["tool_choice"]
	}
	if settled["tools"] == nil { // Servers refuse these without tools.
		delete(settled, "tool_choice")
		delete(settled, "parallel_tool_calls")
	}
	delete(settled, "n")
	settled["stream"] = encode(true)
	if p.model.NoStream {
		delete(settled, "stream")
		delete(settled, "stream_options")
	}
	return settled
}

func forbidsTools(request fields) bool { return string(request["tool_choice"]) == `"none"` }

func outputLimit(request fields) (tokens int) {
	for _, name := range outputLimits {
		if json.Unmarshal(request[name], &tokens) == nil && tokens > 0 {
			return tokens
		}
	}
	return 0
}

func (p *pool) maxOutputTokens() int { return outputLimit(p.withSettings(fields{})) }

func (c *chatRequest) body(seed uint32) pieces {
	others := maps.Clone(c.sent)
	if c.seeded {
		others["seed"] = encode(seed)
	}
	rest := encode(others)[1:]
	if len(others) > 0 {
		rest = slices.Concat(comma, rest)
	}
	return slices.Concat(pieces{[]byte(`{"` + c.api.conversation + `":`)}, c.conversation, pieces{rest})
}

// probes have a tool and the model's settings, so that a server that comes
// back unable to take agents' requests counts as down, and no agent is blamed.
func (p *pool) probes() []*chatRequest {
	const tokens = "16"
	history := []entry{said(experiment.System, "Be brief."), said(experiment.User, "Say OK.")}
	tools := []function{{Name: "ping", Description: "Does nothing.", Parameters: []byte(noParameters)}}
	chat := p.newChatRequest(chatMessages(history), fields{"tools": chatTools(tools), "max_tokens": []byte(tokens)})
	chat.seeded = false
	for _, name := range outputLimits {
		if chat.fields[name] != nil {
			chat.fields[name] = []byte(tokens)
		}
	}
	if p.model.Responses {
		return []*chatRequest{chat, chat.asResponses(history, tools, nil)}
	}
	return []*chatRequest{chat}
}
