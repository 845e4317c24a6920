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

func TestAStepOfAClustersUpgradeIsLoggedInWords(t *testing.T) {
	for scope, want := range map[string]string{
		"far/@1.33": "far control plane to 1.33: began", "far/apps@1.33.2 2": "far/apps to 1.33.2 2: began", "kim@far/apps": "kim@far/apps: began",
	} {
		if got := (Record{Scope: scope, Log: "began"}).describe(Intent{}, ""); got != want {
			t.Errorf("%s logs %q, want %q", scope, got, want)
		}
	}
}
