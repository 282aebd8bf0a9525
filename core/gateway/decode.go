package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const omittedPart = "(An image or a file was left out: this model takes only text.)"

var errNotText = errors.New("a message's content is neither text nor a list of parts")

// readObject reads a program's request in one pass. The field called long holds
// the conversation, and readLong takes it from the decoder. The others are
// returned, and decoded into known.
func readObject(body io.Reader, long string, readLong func(*json.Decoder) error, known any) (fields, error) {
	decoder := json.NewDecoder(body)
	switch opening, err := decoder.Token(); {
	case err != nil:
		return nil, err
	case opening == nil:
		return fields{}, nil
	case opening != json.Delim('{'):
		return nil, errors.New("it is not a JSON object")
	}
	others := fields{}
	for decoder.More() {
		key, err := decoder.Token()
		if name, _ := key.(string); name == long {
			err = readLong(decoder)
		} else if err == nil {
			var value json.RawMessage
			err = decoder.Decode(&value)
			others[name] = value
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	// Reading to the end also lets the server notice a program that hangs up.
	if _, err := decoder.Token(); err == nil {
		return nil, errors.New("more follows its JSON object")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return others, json.Unmarshal(encode(others), known)
}

// readList calls readElement for each element of the array that opening began. Null has none.
func readList(decoder *json.Decoder, opening json.Token, readElement func() error) error {
	if opening == nil {
		return nil
	}
	if opening != json.Delim('[') {
		return fmt.Errorf("its conversation is %.40q, and not a list", fmt.Sprint(opening))
	}
	for decoder.More() {
		if err := readElement(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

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
