package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// prepareDataset sends the text of file.serialize. It must be Salt's to the byte, or a watcher restarts a service.
func prepareDataset(ctx context.Context, j *job) (err error) {
	given := func(arg string) bool { return value.Truthy(j.args.Get(arg)) }
	dataset := j.args.Get("dataset")
	switch {
	case given("serializer") && given("formatter"):
		return errors.New("Only one of serializer and formatter are allowed")
	case given("dataset") && given("dataset_pillar"):
		return errors.New("Only one of 'dataset' and 'dataset_pillar' is permitted")
	case given("dataset_pillar"):
		if dataset, err = j.lookUp(ctx, "dataset_pillar"); err != nil {
			return err
		}
	}
	if dataset == nil {
		return errors.New("Neither 'dataset' nor 'dataset_pillar' was defined")
	}
	var text string
	switch format := strings.ToLower(cmp.Or(j.args.GetString("serializer"), j.args.GetString("formatter"), "yaml")); format {
	case "yaml":
		// A pillar that has come from a master shares no values, however its sources were written.
		isFromMaster := given("dataset_pillar") && j.Minion.Options().GetString("file_client") != "local"
		text, err = data.SerializeYAML(dataset, yaml.DumpOptions{EscapeUnicode: true, NoAliases: isFromMaster})
	case "json":
		text, err = pyjson.Encode(dataset, pyjson.Options{Multiline: true, Indent: "  ", SortKeys: true, KeepUnicode: true})
	default:
		return fmt.Errorf("the serializer '%s' is not supported; yaml and json are", format)
	}
	j.args.Delete("dataset")
	j.uploads = []wire.File{wire.TextFile(text + "\n")}
	return err
}
