package grow

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// JoinAccess is what it takes to make the bootstrap tokens by which standalone VMs join.
var JoinAccess = ops.Access{
	Action: "join standalone VMs", Role: "join", ByStep: true, For: func(pool model.PoolRef) bool { return pool.Kind.Has(model.GrowsByVM) },
	Permissions: []model.Permission{
		{Verb: "get", Resource: "secrets", Namespace: "kube-system"},
		{Verb: "create", Resource: "secrets", Namespace: "kube-system"},
		{Verb: "delete", Resource: "secrets", Namespace: "kube-system"},
	},
}

const (
	defaultMaxPods = 110
	// mostUserData is Azure's limit, before base64.
	mostUserData = 48 << 10
	// labelUnmanaged keeps Azure's cloud provider from deleting a Node that it did not make.
	labelUnmanaged = "kubernetes.azure.com/managed"
)

// joinValues are what a cloud-init template can use.
type joinValues struct {
	Name, Cluster, Pool  string
	Token                string
	Server, Endpoint     string
	CACert, CACertBase64 string
	CACertHash           string
	Labels, Taints       string
	Version              string
	MaxPods              int
	Region, Zone, Size   string
	ProviderID           string
}

func (s *Spec) joinValues(vm model.NewVM, join model.JoinInfo, token model.BootstrapToken) joinValues {
	labels := map[string]string{model.LabelPool: s.Pool.Name}
	if s.Pool.Cluster.ID != "" {
		labels[labelUnmanaged] = "false"
	}
	maps.Copy(labels, s.Template.Labels)
	var pairs, taints []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	for _, taint := range slices.Concat(s.Template.Taints, s.Template.StartupTaints) {
		taints = append(taints, taint.String())
	}
	group := model.GroupID(vm.Group.Subscription(), strings.ToLower(vm.Group.Group()))
	return joinValues{
		Name: vm.Name, Cluster: s.Pool.Cluster.Name, Pool: s.Pool.Name, Token: token.ID + "." + string(token.Secret),
		Server: join.Server, Endpoint: strings.TrimPrefix(join.Server, "https://"),
		CACert: string(join.CACert), CACertBase64: base64.StdEncoding.EncodeToString(join.CACert), CACertHash: join.CACertHash,
		Labels: strings.Join(pairs, ","), Taints: strings.Join(taints, ","),
		Version: s.Template.Version, MaxPods: cmp.Or(s.Template.Build.MaxPods, defaultMaxPods),
		Region: vm.Offering.Region, Zone: vm.Offering.Zone, Size: vm.Offering.Size,
		ProviderID: "azure://" + string(model.NewVM{Group: group, Name: vm.Name}.VMID()),
	}
}

func render(source model.Secret, values joinValues) (model.Secret, error) {
	var text strings.Builder
	parsed, err := template.New("cloudInit").Parse(string(source))
	if err == nil {
		err = parsed.Execute(&text, values)
	}
	if err == nil && text.Len() > mostUserData {
		err = fmt.Errorf("it comes to %d bytes, and Azure takes %d", text.Len(), mostUserData)
	}
	return model.Secret(text.String()), err
}

// checkJoin tries the template, and checks that the cluster can take a join by token.
func (s *Spec) checkJoin(ctx context.Context, cluster ops.Cluster, plan *ops.Plan) error {
	join, err := ops.RetryBriefly(ctx, cluster.JoinInfo)
	if err != nil {
		return fmt.Errorf("reading how nodes join %s: %w", s.Pool.Cluster.Name, err)
	}
	for _, missing := range join.Missing {
		plan.Block("cluster "+s.Pool.Cluster.Name, "a join by bootstrap token needs "+missing, "docs/create.md lists the prerequisites")
	}
	plan.Require(ctx, cluster, JoinAccess)
	sample := model.NewVM{Group: s.Pool.Group, Name: s.Pool.Name, Offering: s.Choices[0].in(s.Choices[0].Zones[0])}
	values := s.joinValues(sample, join, model.BootstrapToken{ID: ops.Token(tokenIDLength), Secret: model.Secret(ops.Token(tokenSecretLength))})
	text, err := render(s.Template.Build.CloudInit, values)
	switch {
	case err != nil:
		plan.Block("pool "+s.Pool.String(), "its cloudInit template does not work: "+err.Error(), "mend it; `fleettui create --help` lists its values")
	case !strings.Contains(string(text), values.Token):
		plan.Warn("pool "+s.Pool.String(), "its cloudInit template does not use {{.Token}}, so its VMs must join by other means", "")
	}
	return nil
}

// userData renders the template. Journals keep only its digest, so a resumed job takes it from the config.
func (v *vmSupplier) userData(ctx context.Context, vm model.NewVM, token model.BootstrapToken) (model.Secret, error) {
	pool, err := v.job.Fleet.Snapshot().FindPool(v.spec.Pool.String())
	if err != nil || pool.Spec == nil || pool.Spec.Template.Build.CloudInitDigest != v.spec.Template.Build.CloudInitDigest {
		return "", fmt.Errorf("the config no longer has the cloudInit template that pool %s had when the job was planned; restore it and resume, or cancel the job", v.spec.Pool)
	}
	join, err := ops.Retry(ctx, v.job, v.joinInfo)
	if err != nil {
		return "", err
	}
	return render(pool.Spec.Template.Build.CloudInit, v.spec.joinValues(vm, join, token))
}

// joinInfo asks the cluster once for all the VMs of an attempt.
func (v *vmSupplier) joinInfo(ctx context.Context) (model.JoinInfo, error) {
	if known := v.join.Load(); known != nil {
		return *known, nil
	}
	join, err := v.cluster.JoinInfo(ctx)
	if err == nil {
		v.join.Store(&join)
	}
	return join, err
}
