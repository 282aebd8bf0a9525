package gateway

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// Client returns a client whose chat completions go through [Caller.Complete].
func (c *Caller) Client() *openai.Client {
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = "http://gateway.invalid/v1", c
	return openai.NewClientWithConfig(config)
}

// Do serves a request of [Caller.Client].
func (c *Caller) Do(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	var history []entry
	var given openai.ChatCompletionRequest
	if _, err := readObject(request.Body, chatAPI.conversation, func(decoder *json.Decoder) (err error) {
		history, err = readMessages(decoder)
		return err
	}, &given); err != nil {
		return nil, err
	}
	response, err := c.Complete(request.Context(), chatMessages(history), given.Tools, given.ToolChoice == "none")
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(encode(response)))}, nil
}
