package gateway

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const omittedPart = "(An image or a file was left out: this model takes only text.)"

var errNotText = errors.New("a message's content is neither text nor a list of parts")

// readConversation reads a program's request into long, a struct that has the
// conversation and keeps every other field in others. Those are returned, and
// decoded into known. The standard decoder would take most of the gateway's time.
func readConversation(body io.Reader, long any, others *otherFields, known any) (fields, error) {
	err := jsonv2.UnmarshalRead(body, long, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, err
	}
	all := fields{}
	for name, value := range *others {
		all[name] = json.RawMessage(value)
	}
	return all, json.Unmarshal(encode(all), known)
}

type otherFields = map[string]jsontext.Value

// textOf takes a decoded string, null, or list of parts. Only text is kept: a
// transcript holds nothing else, and a server would fetch an image's address.
func textOf(content any) (string, error) {
	switch content := content.(type) {
	case nil:
		return "", nil
	case string:
		return content, nil
	case []any:
		texts := make([]string, len(content))
		for i, element := range content {
			part, isObject := element.(object)
			if !isObject && element != nil {
				return "", errNotText
			}
			text := part["text"]
			if text == nil {
				text = part["refusal"]
			}
			switch text := text.(type) {
			case nil:
				texts[i] = omittedPart
			case string:
				texts[i] = text
			default:
				return "", errNotText
			}
		}
		return strings.Join(texts, "\n"), nil
	}
	return "", errNotText
}
