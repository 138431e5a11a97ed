package profile

import (
	"context"

	"k8s.io/client-go/dynamic"

	"plimsoll.dev/plimsoll/internal/controller/resize"
	"plimsoll.dev/plimsoll/internal/kubeclient"
)

func (p *Profile) addResizer(ctx context.Context) error {
	if p.Args.Observe || p.Framework.KubeConfig() == nil {
		return nil
	}
	forRunning, err := kubeclient.New(p.Framework, 0)
	if err != nil {
		return err
	}
	forNew, err := kubeclient.New(p.Framework, 0)
	if err != nil {
		return err
	}
	custom, err := dynamic.NewForConfig(p.Framework.KubeConfig())
	if err != nil {
		return err
	}
	p.Resizer = resize.New(resize.Options{
		Env: &p.Env, Sizer: p.Sizer, ForRunning: forRunning.CoreV1(), ForNew: forNew.CoreV1(),
		Surroundings: resize.NewWatcher(ctx, forRunning, custom, p.History),
	})
	return nil
}

// Resizes is false without plugin.Attach. The scheduler would then learn that it leads only from a pod,
// which it might be holding, and could keep no room for a rise.
func (p *Profile) Resizes() bool { return p.Resizer != nil && p.Loop != nil }
