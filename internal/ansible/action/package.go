package action

func packageActions() []*Action { return nil }
