package steward

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
)

const settingsFormat = 1

// settings come from the cluster's file, by way of the blueprint. Unlike a Node, they are not for a kubelet to say.
type settings struct {
	Format int `json:"format"`
	// ControlPlanes gives the address of each by its name.
	ControlPlanes map[string]string `json:"control_planes"`
	// APINames are the names and addresses at which clients expect the API.
	APINames []string     `json:"api_names"`
	Services netip.Prefix `json:"services"`
	Backups  struct {
		Folder     string   `json:"folder"`
		Keep       int      `json:"keep"`
		Send       string   `json:"send"`
		Recipients []string `json:"recipients"`
	} `json:"backups"`
}

func readSettings() (given settings, err error) {
	const path = stateDir + "/steward.json"
	text, err := os.ReadFile(path)
	if err != nil {
		return given, err
	}
	if err := json.Unmarshal(text, &given); err != nil {
		return given, fmt.Errorf("%s: %w", path, err)
	} else if given.Format != settingsFormat {
		return given, fmt.Errorf("%s has format %d, and this steward reads format %d", path, given.Format, settingsFormat)
	}
	return given, nil
}
