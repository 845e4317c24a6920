package present

import (
	"testing"
	"time"
)

func TestAJobThatIsPartlyDoneIsAlsoFailed(t *testing.T) {
	rows := []*JobRow{{State: PartlyDone}, {State: "failed"}, {State: "succeeded"}}
	for text, want := range map[string]int{"state=failed": 2, `state="partly done"`: 1, "state!=failed": 1} {
		filter, err := CommandJobs.Filter(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(filter.Apply(rows, time.Time{})); got != want {
			t.Errorf("%s picks %d jobs, want %d", text, got, want)
		}
	}
}
