package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	openai "github.com/sashabaranov/go-openai"
)

// reply is a completion in any of the shapes that servers give it.
type reply struct {
	Choices []choice   `json:"choices"`
	Usage   tokenUsage `json:"usage"`
	// thoughts are the reasoning items of a server that spoke Responses.
	thoughts []thought
}

type choice struct {
	Message      *replyMessage `json:"message"`
	FinishReason string        `json:"finish_reason"`
}

type tokenUsage struct {
	Prompt     *int `json:"prompt_tokens"`
	Completion *int `json:"completion_tokens"`
	Details    struct {
		Cached *int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type replyMessage struct {
	Content          looseText   `json:"content"`
	Reasoning        looseText   `json:"reasoning"`
	ReasoningContent looseText   `json:"reasoning_content"`
	ToolCalls        []replyCall `json:"tool_calls"`
}

type replyCall struct {
	ID verbatim `json:"id"`
	// Index tells the calls of a stream apart.
	Index    *int `json:"index"`
	Function struct {
		Name      string   `json:"name"`
		Arguments verbatim `json:"arguments"`
	} `json:"function"`
}

func newReplyCall(id, name, arguments string) (call replyCall) {
	call.ID, call.Function.Name, call.Function.Arguments = verbatim(id), name, verbatim(arguments)
	return call
}

// looseText is a string, null, or a list of parts with text.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*t = looseText(unquote(data))
		return nil
	}
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	*t = looseText(text.String())
	return nil
}

// verbatim is a string's value, or the JSON of anything else.
type verbatim string

func (v *verbatim) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*v = verbatim(unquote(data))
	} else if present(data) {
		*v = verbatim(data)
	}
	return nil
}

// unquote takes a JSON string that has been checked, without checking it again.
func unquote(quoted []byte) []byte {
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // Bad UTF-8 becomes U+FFFD.
	return text
}

func parseReply(body []byte) (got reply, err error) {
	if err := json.Unmarshal(body, &got); err != nil {
		return reply{}, errors.New("the reply is not a chat completion")
	}
	return got, got.flaw()
}

// flaw says why the reply cannot be used, or is nil.
func (r reply) flaw() error {
	if len(r.Choices) == 0 || r.Choices[0].Message == nil {
		return errors.New("the reply has no message")
	}
	if reason := r.Choices[0].FinishReason; reason == "abort" || reason == "error" {
		return fmt.Errorf("the server gave up the reply (%s)", reason)
	}
	return nil
}

// normalise gives the reply the one shape that go-openai reads without loss.
func (r reply) normalise(chat *chatRequest, window int) openai.ChatCompletionResponse {
	got := r.Choices[0].Message
	message := openai.ChatCompletionMessage{
		Role:             openai.ChatMessageRoleAssistant,
		Content:          string(got.Content),
		ReasoningContent: string(cmp.Or(got.ReasoningContent, got.Reasoning)),
	}
	if message.ReasoningContent == "" {
		message.ReasoningContent, message.Content = splitThinking(message.Content)
	}
	for _, call := range got.ToolCalls {
		message.ToolCalls = append(message.ToolCalls, toolCall(string(call.ID), call.Function.Name, string(call.Function.Arguments)))
	}
	usage := r.usage()
	// vLLM has said "tool_calls" of a call that the limit cut off.
	limit := outputLimit(chat.fields)
	cutOff := r.Choices[0].FinishReason == "length" || (limit > 0 && usage.CompletionTokens >= limit) ||
		(usage.PromptTokens < window && usage.TotalTokens == window)
	if len(message.ToolCalls) == 0 && !cutOff && chat.fields["tools"] != nil {
		recoverCalls(&message, chat.fields["tools"])
	}
	if forbidsTools(chat.fields) {
		message.ToolCalls = nil
	}
	reason := openai.FinishReasonStop
	if cutOff {
		reason = openai.FinishReasonLength
	} else if len(message.ToolCalls) > 0 {
		reason = openai.FinishReasonToolCalls
	}
	return openai.ChatCompletionResponse{
		Object:  "chat.completion",
		Choices: []openai.ChatCompletionChoice{{Message: message, FinishReason: reason}},
		Usage:   usage,
	}
}

func (r reply) usage() (usage openai.Usage) {
	if r.Usage.Prompt != nil {
		usage.PromptTokens = *r.Usage.Prompt
	}
	if r.Usage.Completion != nil {
		usage.CompletionTokens = *r.Usage.Completion
	}
	if r.Usage.Details.Cached != nil {
		usage.PromptTokensDetails = &openai.PromptTokensDetails{CachedTokens: *r.Usage.Details.Cached}
	}
	usage.TotalTokens = usage.PromptTokens + usage.CompletionTokens
	return usage
}

// splitThinking does the work of a reasoning parser, for a server that has none.
// The opening tag may have been part of the prompt.
func splitThinking(content string) (reasoning, rest string) {
	before, after, found := strings.Cut(content, "</think>")
	if insideCall := strings.Count(before, "<tool_call>") > strings.Count(before, "</tool_call>"); !found || insideCall {
		return "", content
	}
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(before), "<think>")), strings.TrimSpace(after)
}

func toolCall(id, name, arguments string) openai.ToolCall {
	return openai.ToolCall{ID: id, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: name, Arguments: arguments}}
}
