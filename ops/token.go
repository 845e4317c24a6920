package ops

import (
	"crypto/rand"
	"strings"
)

// Token is n random lower-case letters and digits.
func Token(n int) string { return strings.ToLower(rand.Text()[:n]) }
