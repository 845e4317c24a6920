package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// CompareVersions orders dotted versions as numbers, so 1.10 follows 1.9.
func CompareVersions(a, b string) int {
	return slices.CompareFunc(versionParts(a), versionParts(b), cmp.Compare)
}

// VersionMatches reports whether have is want, to want's precision: 1.32.7 matches 1.32.
func VersionMatches(have, want string) bool {
	haveParts, wantParts := versionParts(have), versionParts(want)
	return len(haveParts) >= len(wantParts) && slices.Equal(haveParts[:len(wantParts)], wantParts)
}

func versionParts(version string) []uint64 {
	var parts []uint64
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		part, _ := strconv.ParseUint(digits, 10, 64) // an overflow gives the largest value, which still orders
		parts = append(parts, part)
	}
	return parts
}
