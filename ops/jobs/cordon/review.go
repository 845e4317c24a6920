package cordon

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (c *clearing) Review(r *ops.Review) {
	r.Hide(&c.Nodes)
	for _, node := range c.Nodes {
		r.Node(c.Cluster.Name, node.Name, "uncordon")
	}
}
