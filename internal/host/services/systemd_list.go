package services

import (
	"context"
	"strings"
)

// List returns the service units, loaded or not. Only those that are not loaded have a State.
func (s *Systemd) List(ctx context.Context) ([]Service, error) {
	loaded, err := s.table(ctx, "list-units", 4)
	if err != nil {
		return nil, err
	}
	installed, err := s.table(ctx, "list-unit-files", 2)
	if err != nil {
		return nil, err
	}
	fileStates := map[string]string{}
	for _, row := range installed {
		fileStates[row[0]] = row[1]
	}
	var list []Service
	for _, row := range loaded {
		name, load, active, sub := row[0], row[1], row[2], row[3]
		service := Service{Name: name, Running: sub == "running", Startup: active}
		if load == "not-found" || load == "masked" {
			service.Startup = load
		} else if state, found := fileStates[name]; found && active != "failed" {
			service.Startup = state
		}
		delete(fileStates, name)
		list = append(list, service)
	}
	var unloaded []string
	for _, row := range installed {
		if _, isNew := fileStates[row[0]]; isNew && strings.HasSuffix(row[0], "@.service") {
			list = append(list, Service{Name: row[0], State: "unknown", Startup: row[1]})
		} else if isNew {
			unloaded = append(unloaded, row[0])
		}
	}
	states, err := s.activeStates(ctx, unloaded)
	for i, state := range states {
		list = append(list, Service{Name: unloaded[i], Running: state == "active", State: state, Startup: fileStates[unloaded[i]]})
	}
	return list, err
}

func (s *Systemd) table(ctx context.Context, command string, columns int) (rows [][]string, err error) {
	listed, err := s.read(ctx, command, "--no-pager", "--no-legend", "--plain", "--full", "--type=service", "--all")
	for line := range strings.Lines(listed.Stdout) {
		if row := strings.Fields(line); len(row) >= columns && strings.HasSuffix(row[0], ".service") {
			rows = append(rows, row)
		}
	}
	return rows, err
}

// activeStates asks for all units at once, and halves the list if one of them spoils the answer.
func (s *Systemd) activeStates(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	shown, err := s.ask(ctx, append([]string{"show", "--property=ActiveState", "--"}, names...)...)
	if err != nil {
		return nil, err
	}
	if states := strings.Fields(strings.ReplaceAll(shown.Stdout, "ActiveState=", "")); shown.Code == 0 && len(states) == len(names) {
		return states, nil
	} else if len(names) == 1 {
		return []string{"unknown"}, nil
	}
	first, err := s.activeStates(ctx, names[:len(names)/2])
	if err != nil {
		return nil, err
	}
	second, err := s.activeStates(ctx, names[len(names)/2:])
	return append(first, second...), err
}
