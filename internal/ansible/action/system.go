package action

func systemActions() []*Action { return nil }
