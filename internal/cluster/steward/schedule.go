package steward

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

// backUpOnSchedule writes a backup to the settings' folder, drops the oldest there, and has the new one sent away.
func backUpOnSchedule(ctx context.Context) error {
	given, err := readSettings()
	if err != nil {
		return err
	}
	identity, err := readIdentity()
	if err != nil {
		return err
	}
	wanted, stem := given.Backups, identity["name"]+"-"+identity["node"]
	if err := os.MkdirAll(wanted.Folder, 0o700); err != nil {
		return err
	}
	path := filepath.Join(wanted.Folder, stem+time.Now().UTC().Format("-20060102-150405")+".backup")
	if err := backUp(ctx, path, "scheduled", wanted.Recipients); err != nil {
		return err
	}
	log.Print("wrote ", path)
	if err := dropOldest(wanted.Folder, stem, wanted.Keep); err != nil || wanted.Send == "" {
		return err
	}
	send := exec.CommandContext(ctx, "/bin/sh", "-ec", wanted.Send, "send", path)
	send.Stdout, send.Stderr = os.Stdout, os.Stderr
	if err := send.Run(); err != nil {
		return fmt.Errorf("cannot send %s: %w", path, err)
	}
	return nil
}

// dropOldest deletes only this host's own scheduled backups, since the folder may be shared.
func dropOldest(folder, stem string, keep int) error {
	isOurs := regexp.MustCompile(`^` + regexp.QuoteMeta(stem) + `-[0-9]{8}-[0-9]{6}\.backup$`)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if isOurs.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names[:max(0, len(names)-max(keep, 1))] {
		if err := os.Remove(filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}
