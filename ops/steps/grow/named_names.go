package grow

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
)

const (
	longestMachineName = 34 // of an AKS machine that runs Linux
	longestVMName      = 59 // leaves room for the suffixes of its parts
)

// freeName is the pool's name and a hash of the attempt, unlike any name in use.
func (n named) freeName(slot *Slot, taken map[string]*model.Machine) string {
	for salt := 0; ; salt++ {
		name := machineName(n.spec.Pool.Name, fmt.Sprint(n.job.ID(), n.spec.Pool, slot.Key, len(slot.Past), salt), n.longestName)
		if _, used := taken[name]; !used {
			return name
		}
	}
}

// machineName shortens a long pool name by a hash of it, so that two such pools stay apart.
func machineName(pool, seed string, limit int) string {
	const suffixLength, shortLength = 6, 4
	prefix := strings.ToLower(pool)
	if room := limit - suffixLength - 1; len(prefix) > room {
		prefix = prefix[:room-shortLength] + digest(prefix, shortLength)
	}
	return prefix + "-" + digest(seed, suffixLength)
}

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	digits := strconv.FormatUint(binary.BigEndian.Uint64(sum[:])|1<<63, 36)
	return digits[len(digits)-length:]
}
