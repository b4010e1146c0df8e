package output

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// defaultResultLimit is the size of the largest result that an event carries, unless MAX_EVENT_RES says otherwise.
const defaultResultLimit = 700000

// frame hands an event to ansible-runner: its data in a file, and its text between two marks on standard output.
func (r *runnerEvents) frame(name string, data *value.Dict, writeText func()) {
	if !data.Has("uuid") {
		data.Set("uuid", newUUID())
	}
	id := data.GetString("uuid")
	if err := r.store(id, envelope(name, data)); err != nil {
		r.Lose("the events for ansible-runner", err)
	}
	r.mark(`{"uuid": "` + id + `"}`)
	writeText()
	r.mark("{}")
}

// mark writes text that a terminal erases at once.
func (r *runnerEvents) mark(text string) {
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	_, _ = fmt.Fprintf(r.Out, "\x1b[K%s\x1b[%dD\x1b[K", encoded, len(encoded)) // the stream is watched
}

func (r *runnerEvents) store(id string, envelope *value.Dict) error {
	dir := filepath.Join(r.dir, "job_events")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// ansible-runner opens the file only once it has read the marks, so it never sees half of one.
	return os.WriteFile(filepath.Join(dir, id+"-partial.json"), []byte(pyjson.Show(envelope, 0)), 0o600)
}

func envelope(name string, data *value.Dict) *value.Dict {
	whole := value.DictOf("event", name, "pid", os.Getpid(), "uuid", data.Get("uuid"), "created", eventTime(time.Now()), "event_data", data)
	for _, variable := range []string{"JOB_ID", "AD_HOC_COMMAND_ID", "PROJECT_UPDATE_ID"} {
		if number, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			whole.Set(strings.ToLower(variable), number)
		}
	}
	for _, key := range []string{"playbook_uuid", "play_uuid", "task_uuid"} {
		if parent := data.GetString(key); parent != "" && parent != data.GetString("uuid") {
			whole.Set("parent_uuid", parent)
		}
	}
	limit, err := strconv.Atoi(os.Getenv("MAX_EVENT_RES"))
	if err != nil {
		limit = defaultResultLimit
	}
	if data.Has("res") && len(value.Repr(data.Get("res"))) > limit {
		data.Set("res", &value.Dict{})
	}
	isOn := func(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }
	if isOn("RUNNER_OMIT_EVENTS") || (isOn("RUNNER_ONLY_FAILED_EVENTS") && !strings.HasSuffix(name, "_failed")) {
		whole.Set("event_data", &value.Dict{})
	}
	return whole
}
