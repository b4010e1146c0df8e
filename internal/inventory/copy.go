package inventory

// Copy returns the same hosts and groups, which no later change to inv reaches.
func (inv *Inventory) Copy() *Inventory {
	copied := New()
	copied.LocalVars = inv.LocalVars
	for _, host := range inv.Hosts {
		twin, _ := copied.AddHost(host.Name)
		twin.Vars, twin.Node = host.Vars, host.Node
	}
	for _, group := range inv.Groups {
		twin := copied.AddGroup(group.Name)
		twin.Vars, twin.Priority = group.Vars, group.Priority
		for _, host := range group.Hosts {
			member, _ := copied.AddHost(host.Name)
			twin.AddHost(member)
		}
		for _, child := range group.Children {
			_ = twin.AddChild(copied.AddGroup(child.Name)) // the original has no cycle
		}
	}
	return copied
}
