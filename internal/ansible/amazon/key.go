package amazon

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/value"
)

func keyModule() definition {
	return definition{
		Spec: module.Spec{Name: "ec2_key", Summary: "Make, import or remove an EC2 key pair", MutuallyExclusive: [][]string{{"key_material", "key_type"}}},
		options: []option{
			text("name", "Its name.").required(), text("key_material", "A public key to import."),
			flag("force", "Replace a key of that name whose material differs.").or(true),
			text("key_type", "The kind of key to make. One of another kind is replaced.").oneOf("rsa", "ed25519"),
			path("file_name", "Where to save a new private key, in place of returning it."), stateOption(), tagsOption(), purgeTagsOption(),
		},
		run: runKey,
	}
}

func runKey(j *job) *value.Dict {
	read := func() *value.Dict {
		return first(j.find("ec2:DescribeKeyPairs", "KeyPairs", "KeyNames", []string{j.text("name")}, "IncludePublicKey", true))
	}
	key, message := read(), "key pair created"
	switch {
	case j.absent() && key == nil:
		return value.DictOf("key", nil, "msg", "key did not exist")
	case j.absent():
		j.call("ec2:DeleteKeyPair", "KeyName", j.text("name"))
		return value.DictOf("key", nil, "msg", "key deleted")
	case key != nil && !keyDiffers(j, key):
		j.keepTags(key.GetString("KeyPairId"), j.wantedTags(false))
		return value.DictOf("key", keyResult(read()), "msg", "key pair already exists")
	}
	file := keyFile(j)
	if key != nil {
		j.call("ec2:DeleteKeyPair", "KeyName", j.text("name"))
		message = "key pair updated"
	}
	tags := tagSpecifications(j.wantedTags(false), "key-pair")
	if j.flag("key_material") {
		key = j.call("ec2:ImportKeyPair", "KeyName", j.text("name"), "PublicKeyMaterial", j.text("key_material"), "TagSpecifications", tags)
	} else {
		key = j.call("ec2:CreateKeyPair", "KeyName", j.text("name"), "KeyType", j.arg("key_type"), "TagSpecifications", tags)
	}
	if key == nil {
		return value.DictOf("key", nil, "msg", message)
	}
	result := keyResult(with(key, "KeyType", cmp.Or(key.Get("KeyType"), j.arg("key_type"))))
	if file != "" {
		private, _ := result.Delete("private_key")
		if err := atomicfile.Write(file, []byte(value.Str(private)), 0o600); err != nil {
			j.call("ec2:DeleteKeyPair", "KeyName", j.text("name")) // nobody could ever use it
			j.fail("cannot save the private key, so the key pair was removed: %w", err)
		}
	}
	return value.DictOf("key", result, "msg", message)
}

// keyFile returns where a new private key goes, having checked that it can: AWS gives it only once.
func keyFile(j *job) string {
	if !j.flag("file_name") || j.flag("key_material") || j.check {
		return ""
	}
	file := config.ExpandPath(j.text("file_name"), j.dir)
	probe, err := os.CreateTemp(filepath.Dir(file), ".slipway-key-")
	if err != nil {
		j.fail("cannot save a private key as %s: %w", file, err).at("file_name").hint("make its folder first")
		return ""
	}
	probe.Close()
	os.Remove(probe.Name())
	return file
}

func keyDiffers(j *job, key *value.Dict) bool {
	if !j.flag("key_material") || !j.flag("force") {
		return j.has("key_type") && j.arg("key_type") != key.Get("KeyType")
	}
	held, given := strings.Fields(key.GetString("PublicKey")), strings.Fields(j.text("key_material"))
	if len(held) >= 2 && len(given) >= 2 && slices.Equal(held[:2], given[:2]) {
		return false
	}
	// AWS takes several formats, so let it compare them. That also proves the new key before the old is removed.
	trial := "slipway-" + strings.ToLower(rand.Text())
	imported := j.call("ec2:ImportKeyPair", "KeyName", trial, "PublicKeyMaterial", j.text("key_material"))
	j.call("ec2:DeleteKeyPair", "KeyName", trial)
	j.changed = false
	return imported.Get("KeyFingerprint") != key.Get("KeyFingerprint")
}

func keyResult(key *value.Dict) *value.Dict {
	fields := project(key, "name=KeyName fingerprint=KeyFingerprint id=KeyPairId private_key=KeyMaterial type=KeyType")
	return with(pick(fields, fields.Names()...), "tags", tagsOf(key))
}
