package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestStoredRecordsAreWrittenAgainByteForByte(t *testing.T) {
	paths, _ := filepath.Glob("../../internal/testing/chaos/testdata/journals/v1/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("found no stored journal")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var record Record
			if err := json.Unmarshal(line, &record); err != nil {
				t.Fatal(err)
			}
			if again, err := json.Marshal(record); err != nil || !bytes.Equal(again, bytes.TrimSpace(line)) {
				t.Fatalf("%s has\n%sand this build writes\n%s (%v)", path, line, again, err)
			}
		}
	}
}
