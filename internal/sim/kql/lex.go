package kql

import (
	"fmt"
	"strings"
)

// Error is a query that cannot be run, with the place where that became clear.
type Error struct {
	Offset int
	Token  string
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (at %q, offset %d)", e.Reason, e.Token, e.Offset)
}

type tokenKind int

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

var symbols = []string{"==", "!=", "=~", "!~", "<=", ">=", "<", ">", "=", "|", ",", "(", ")", "[", "]", ".", "-"}

func lex(query string) ([]token, error) {
	var tokens []token
	for at := 0; at < len(query); {
		rest := query[at:]
		switch {
		case strings.ContainsRune(" \t\r\n", rune(rest[0])):
			at++
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
		default:
			next, length, reason := scan(rest)
			if reason != "" {
				return nil, &Error{Offset: at, Token: rest[:1], Reason: reason}
			}
			next.offset = at
			tokens = append(tokens, next)
			at += length
		}
	}
	return append(tokens, token{kind: tokenEnd, text: "<EOF>", offset: len(query)}), nil
}

// scan reads the token that text starts with, or says why there is none.
func scan(text string) (next token, length int, reason string) {
	switch {
	case text[0] == '\'' || text[0] == '"':
		return scanString(text)
	case isDigit(text[0]):
		length = span(text, func(b byte) bool { return isDigit(b) || b == '.' })
		return token{kind: tokenNumber, text: text[:length]}, length, ""
	case isLetter(text[0]), text[0] == '!' && len(text) > 1 && isLetter(text[1]):
		length = 1 + span(text[1:], func(b byte) bool { return isLetter(b) || isDigit(b) })
		if length < len(text) && text[length] == '~' {
			length++
		}
		return token{kind: tokenWord, text: text[:length]}, length, ""
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return token{kind: tokenSymbol, text: symbol}, len(symbol), ""
		}
	}
	return token{}, 0, "unexpected character"
}

var escapes = map[byte]byte{'\\': '\\', '\'': '\'', '"': '"', 'n': '\n', 'r': '\r', 't': '\t'}

func scanString(text string) (next token, length int, reason string) {
	var value strings.Builder
	for at := 1; at < len(text) && text[at] != '\n'; at++ {
		switch b := text[at]; {
		case b == text[0]:
			return token{kind: tokenString, text: value.String()}, at + 1, ""
		case b == '\\' && at+1 < len(text):
			at++
			escaped, known := escapes[text[at]]
			if !known {
				return token{}, 0, "unknown escape in string"
			}
			value.WriteByte(escaped)
		default:
			value.WriteByte(b)
		}
	}
	return token{}, 0, "unterminated string"
}

func span(text string, accept func(byte) bool) int {
	length := 0
	for length < len(text) && accept(text[length]) {
		length++
	}
	return length
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isLetter(b byte) bool { return b == '_' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
