package ui

import (
	"fmt"
	"testing"

	"github.com/fleettui/fleettui/model"
)

func TestConnectAsksOnlyBeforeAnAdminKey(t *testing.T) {
	for _, entra := range []bool{true, false} {
		calls := make(chan string, 3)
		story(t, func(s *setup) {
			cluster := testCluster("aaa")
			cluster.Context, cluster.AKS = "", &model.AKSCluster{API: model.APIAccess{Host: "aaa.invalid", Entra: entra}}
			s.fleet.Clusters = append([]*model.Cluster{cluster}, s.fleet.Clusters...)
			s.ReadOnly, s.Connect = true, func(_ model.ID, admin bool) { calls <- fmt.Sprint("admin ", admin) }
		}, func(c *console) {
			c.press("N")
			c.cursorOn("aaa")
			c.press("K")
			if !entra {
				c.sees("Fetch the admin key of aaa?")
				c.press("n", "K", "y")
			}
			c.sees("Connecting to aaa")
			if len(calls) != 1 || <-calls != fmt.Sprint("admin ", !entra) {
				t.Errorf("with Entra ID %v, it did not connect once with the right consent", entra)
			}
		})
	}
}
