package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// secretText finds a secret within any text. What its first two groups match stays, before and after it.
type secretText struct {
	// hints are in lower case, and a text with a match has one. Looking for them is far quicker than the pattern.
	hints   []string
	pattern *regexp.Regexp
}

func secretAt(hints, pattern string) secretText {
	return secretText{strings.Fields(hints), regexp.MustCompile(pattern)}
}

const secretWord = `(?:passw(?:or)?d|pwd|passphrase|secret|token|credentials?|(?:api|access|account|private|shared|secret|license|subscription|certificate)[_-]?key)`

var secretTexts = []secretText{
	secretAt("-----begin", `(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*`),
	// The signature of a URL, such as a SAS, and a URL's password.
	secretAt("sig= sig%3d signature= code=", `(?i)((?:^|[?&;]|\\u0026|%26|%3F)(?:sig|[\w-]*signature|code)(?:=|%3D))[^\s&"']+`),
	secretAt("://", `(://[^\s/:@]*:)[^\s/]+(@)`),
	secretAt("bearer authorization", `(?i)(\b(?:bearer|authorization["']?[:=]\s*["']?basic)\s+)[\w.~+/=-]{8,}`),
	secretAt("eyj", `()\beyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*`), // a JWT
	// NAME=VALUE, NAME: VALUE and --NAME VALUE.
	secretAt("passw pwd passphrase secret token credential key",
		`(?i)(`+secretWord+`["']?[ \t]*[=:][ \t]*|--[\w.-]*`+secretWord+`[ \t]+)(?:"[^"]*"|'[^']*'|\S+)`),
}

var bootstrapToken = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// scrub hides the secrets that can be told by their form, or by the word before them.
func scrub(text string) string {
	lower := strings.ToLower(text)
	for _, secret := range secretTexts {
		if slices.ContainsFunc(secret.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = secret.pattern.ReplaceAllString(text, "${1}"+Hidden+"${2}")
		}
	}
	text = hideWords(text, ".", func(word string) bool { return bootstrapToken.MatchString(strings.Trim(word, ".")) })
	return hideWords(text, "+/", isEncoded)
}

// isEncoded reports whether a word looks like base64 of some length, as a storage key or a script does.
func isEncoded(word string) bool {
	const shortest = 80
	if len(word) < shortest {
		return false
	}
	// Two in five of its characters are capitals, and far fewer of a path's or an ID's.
	capitals := 0
	for _, r := range word {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals > len(word)/5 && strings.ContainsFunc(word, unicode.IsLower)
}

// hideWords hides each secret word. A word is a run of ASCII letters, digits and the further characters.
func hideWords(text, further string, isSecret func(word string) bool) string {
	inWord := func(b byte) bool {
		return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte(further, b) >= 0
	}
	var shown strings.Builder
	copied := 0
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && inWord(text[end]) {
			end++
		}
		if end > start && isSecret(text[start:end]) {
			shown.WriteString(text[copied:start] + Hidden)
			copied = end
		}
		start = end
	}
	return shown.String() + text[copied:]
}
