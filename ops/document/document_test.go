package document

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"go.yaml.in/yaml/v3"

	"github.com/fleettui/fleettui/model"
)

func mustConvert(t testing.TB, text string) Document {
	t.Helper()
	d, err := FromJSON([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

func TestSecretsAreRedacted(t *testing.T) {
	const secret = "hunter22"
	for _, text := range []string{
		`{"properties": {"osProfile": {"customData": "hunter22"}}}`,
		`{"properties": {"virtualMachineProfile": {"userData": "hunter22"}}}`,
		`{"osProfile": {"adminPassword": "hunter22"}}`,
		`{"ssh": {"publicKeys": [{"keyData": "ssh-rsa hunter22"}]}}`,
		`{"windowsConfiguration": {"additionalUnattendContent": [{"content": "hunter22"}]}}`,
		`{"properties": {"protectedSettings": {"any": ["hunter22"]}}}`,
		`{"resources": [{"properties": {"publisher": "Microsoft.Azure.Extensions", "settings": {"script": "hunter22"}}}]}`,
		`{"servicePrincipalProfile": {"secret": "hunter22"}, "aadProfile": {"serverAppSecret": "hunter22"}}`,
		`{"httpProxyConfig": {"httpProxy": "http://kim:hunter22@proxy:3128/", "other": "redis://:p@hunter22@cache"}}`,
		`{"consoleScreenshotBlobUri": "https://a.blob.core.windows.net/c/b.bmp?sv=2024&sig=hunter22%3D&se=2027"}`,
		`{"note": "https://a/b?to=https%3A%2F%2Fc%3Fsv%3D1%26sig%3Dhunter22", "hook": "https://f/api?code=hunter22"}`,
		`{"tags": {"DB_PASSWORD": "hunter22", "Api-Key": "hunter22", "key": "hunter22", "join token": "hunter22", "CustomData": "hunter22"}}`,
		`{"tags": {"store": "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=hunter22==;EndpointSuffix=b"}}`,
		`{"tags": {"join": "kubeadm join with abcdef.hunter2201234567."}}`,
		`{"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter22"}}}`,
		`{"metadata": {"annotations": {"kapp.k14s.io/original": "hunter22", "objectset.rio.cattle.io/applied": "hunter22"}}}`,
		`{"metadata": {"annotations": {"a/copy": "{\"env\": [{\"name\": \"A\", \"value\": \"hunter22\"}]}"}}}`,
		`{"metadata": {"annotations": {"a/copy": "env:\n- name: A\n  value: hunter22\n"}}}`,
		`{"initContainers": [{"env": [{"name": "A", "value": "hunter22"}]}]}`,
		`{"httpGet": {"httpHeaders": [{"name": "X-Any", "value": "hunter22"}]}}`,
		`{"parameters": [{"name": "dbPassword", "value": "hunter22"}]}`,
		`{"args": ["--db-password=hunter22", "--token", "hunter22", "-c", "run --client-secret 'a hunter22' && AWS_SECRET_ACCESS_KEY=hunter22 go"]}`,
		`{"message": "sent Authorization: Bearer hunter22", "b": "eyJhbGciOi.eyJzdWIiOi.hunter22"}`,
		`{"note": "-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----"}`,
		`{"note": "hunter22` + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("#cloud-config\n", 6))) + `"}`,
	} {
		if d := mustConvert(t, text); strings.Contains(d.YAML, secret) || d.Redacted == 0 || !strings.Contains(d.YAML, Hidden) {
			t.Errorf("%s\nshows, with %d redacted:\n%s", text, d.Redacted, d.YAML)
		}
	}
}

func TestWhatIsNoSecretKeepsItsValueAndType(t *testing.T) {
	const text = `{"id": "/subscriptions/0000/resourceGroups/MC_prod/providers/Microsoft.Compute/virtualMachineScaleSets/aksapps12345678vmssWithAVeryLongNameIndeed/virtualMachines/3",
		"disablePasswordAuthentication": true, "secrets": [], "userData": null, "count": 3, "zones": ["1"], "on": "true", "smile": "\ud83d\ude00 \/",
		"taints": [{"key": "node.kubernetes.io/unschedulable", "value": "yes"}], "topologyKey": "zone", "imagePullSecrets": [{"name": "acr"}],
		"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}}],
		"volumes": [{"secret": {"secretName": "tls"}}, {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
		"image": "mcr.microsoft.com/pause@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "lines": "one\ntwo\n",
		"annotations": {"csi.volume.kubernetes.io/nodeid": "{\"disk.csi.azure.com\":\"aks-1\"}"}}`
	d := mustConvert(t, text)
	var want, decoded, got any
	if err := errors.Join(json.Unmarshal([]byte(text), &want), yaml.Unmarshal([]byte(d.YAML), &decoded)); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(decoded)
	if err := json.Unmarshal(again, &got); err != nil || !reflect.DeepEqual(got, want) || d.Redacted > 0 || !strings.HasPrefix(d.YAML, "id: ") {
		t.Errorf("%v; with %d redacted, it reads:\n%s", err, d.Redacted, d.YAML)
	}
}

func TestManagedFieldsAreLeftOut(t *testing.T) {
	if d := mustConvert(t, `{"metadata": {"managedFields": [{"manager": "kubelet"}], "name": "n1"}}`); d.YAML != "metadata:\n  name: n1\n" {
		t.Errorf("got %q", d.YAML)
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const hostile = "a\x1b]52;c;eA==\a\r\n\tb\u009b2J\u202e\u2028\x7f"
	text, _ := json.Marshal(map[string]string{hostile: hostile, "bidi": "a\u202eb"})
	d := mustConvert(t, string(text))
	for line := range strings.SplitSeq(d.YAML, "\n") {
		if model.Clean(line) != line {
			t.Errorf("a line has control characters: %q", line)
		}
	}
	var got map[string]string
	if err := yaml.Unmarshal([]byte(d.YAML), &got); err != nil || got[hostile] != hostile || got["bidi"] != "a\u202eb" {
		t.Errorf("the escapes do not give the text back: %v\n%s", err, d.YAML)
	}
}

func TestAFailedReadSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, read := range map[string]func(context.Context, model.ID) ([]byte, error){
			"without --no-azure":  nil,
			"not a JSON object":   func(context.Context, model.ID) ([]byte, error) { return []byte("<html>"), nil },
			"bad ?sig=(redacted)": func(context.Context, model.ID) ([]byte, error) { return nil, errors.New("bad ?sig=abc") },
			"did not answer in time": func(ctx context.Context, _ model.ID) ([]byte, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			},
		} {
			if _, err := (Reader{Azure: read}).Read(t.Context(), Ref{ID: "/x"}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func BenchmarkLongAnnotation(b *testing.B) {
	for name, word := range map[string]string{"plain": "lorem ipsum ", "hinted": "the key http://a code= "} {
		b.Run(name, func(b *testing.B) {
			text := `{"note": "` + strings.Repeat(word, 250_000/len(word)) + `"}`
			for b.Loop() {
				mustConvert(b, text)
			}
		})
	}
}
