package profile

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/controller/resize"
	"plimsoll.dev/plimsoll/internal/controller/scaling"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubeclient"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/simulate"
)

func (p *Profile) addControllers(ctx context.Context) error {
	name, informers, recorder := p.Framework.ProfileName(), p.Framework.SharedInformerFactory(), p.Framework.EventRecorder()
	client, err := kubeclient.New(p.Framework, seats.RequestTimeout)
	if err != nil {
		return err
	}
	p.Seats = seats.NewLedger(name, client.CoreV1(), p.Listers, recorder)
	if _, err := informers.Core().V1().Pods().Informer().AddEventHandler(p.Seats); err != nil {
		return err
	}
	go p.Seats.Run(ctx) // idle until this scheduler has placed a pod

	if client, err = kubeclient.New(p.Framework, 0); err != nil {
		return err
	}
	if p.Args.ScaleUp.Autoscaler != args.None {
		config := standin.Config{ScaleUp: p.Args.ScaleUp, Profile: name, Settings: &p.Args.Settings, Resolver: p.Listers.Resolver}
		config.Buyer = func() string { return p.scaling.Found().Resolve(p.Args.ScaleUp.Autoscaler).Buyer() }
		p.StandIns = standin.New(config, client.CoreV1(), informers, recorder)
	}
	return p.addMover()
}

var scalers = map[informers.SharedInformerFactory]*scaling.Controller{}

// joinScaling is for Observe mode too, where it only takes back what an earlier leader told the autoscaler.
func (p *Profile) joinScaling(ctx context.Context) (err error) {
	sharing.Lock()
	defer sharing.Unlock()
	p.scaling, err = shared(ctx, scalers, p.Framework.SharedInformerFactory(), func() (*scaling.Controller, error) { return scaling.New(p.Framework) })
	if err == nil {
		p.scaling.Join(p.cluster())
	}
	return err
}

func (p *Profile) startControllers(ctx context.Context) {
	if p.Resizes() {
		go p.Resizer.Run(ctx, resize.SchedulerNodes{Framework: p.Framework, Loop: p.Loop, Rooms: p.Rooms})
	}
	p.scaling.Start(ctx, p.Loop != nil)
	if p.StandIns != nil {
		go p.StandIns.Run(ctx, p.needs, p.Pending.Changed())
	}
	if p.Loop != nil {
		go p.mover.Run(ctx)
	}
}

// needs lists the pods that no existing node will do for.
func (p *Profile) needs() []standin.Need {
	needs := p.mover.Needs()
	for _, h := range p.Pending.All() {
		if h.Reason() != 0 {
			needs = append(needs, standin.Need{
				Pod: h.Pod, Rules: h.Rules, Choice: h.Choice, Demand: h.Demand, Waits: h.WaitUntilMs > 0, Preferred: cycle.HeaviestTerms(h.Pod),
				Allowed: func() []*v1.Node { return p.refusedNodes(h) }, Since: h.Since, Tried: h.Tried,
			})
		}
	}
	return needs
}

func (p *Profile) refusedNodes(h *pending.Held) (nodes []*v1.Node) {
	for slot := range h.Refused.All() {
		if node := p.Nodes.Node(h.Numbering, slot); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// addMover is for Observe mode too, where it only reports the nodes that are over their line.
func (p *Profile) addMover() error {
	client, err := kubeclient.New(p.Framework, 0)
	if err != nil {
		return err
	}
	p.mover = move.New(p.cluster(), client, p.StandIns)
	return nil
}

// cluster is the running scheduler's view, for the controllers to fork.
func (p *Profile) cluster() simulate.Cluster {
	return simulate.Cluster{Env: &p.Env, Between: func(ctx context.Context, run func([]fwk.NodeInfo) error) error {
		return p.Loop.BetweenCycles(ctx, p.Framework, run)
	}}
}
