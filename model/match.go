package model

// NodeOf finds a VM's Node among all those of a cluster. With none found, it
// lists the Ready Nodes that might still be the VM's.
func NodeOf(vm *VM, nodes []*Node) (own *Node, unmatched []*Node) {
	for _, node := range nodes {
		switch id := ProviderVM(node.ProviderID); {
		case id.Is(vm.ID):
			if own == nil || node.Created.After(own.Created) {
				own = node
			}
		case id == "" && node.Ready():
			unmatched = append(unmatched, node)
		}
	}
	if own != nil {
		return own, nil
	}
	return nil, unmatched
}
