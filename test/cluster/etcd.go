package cluster

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

func startEtcd(ctx context.Context, dir string) (clientURL string, stop func(), err error) {
	var urls [2][]url.URL
	for i := range urls {
		address, err := FreeAddress()
		if err != nil {
			return "", nil, err
		}
		urls[i] = []url.URL{{Scheme: "http", Host: address}}
	}
	config := embed.NewConfig()
	config.Dir = filepath.Join(dir, "etcd")
	config.ListenClientUrls, config.AdvertiseClientUrls = urls[0], urls[0]
	config.ListenPeerUrls, config.AdvertisePeerUrls = urls[1], urls[1]
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.UnsafeNoFsync = true
	config.TickMs, config.ElectionMs = 20, 200 // a lone member elects itself sooner
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", nil, fmt.Errorf("etcd: %w", err)
	}
	select {
	case <-etcd.Server.ReadyNotify():
		return urls[0][0].String(), etcd.Close, nil
	case err = <-etcd.Err():
	case <-ctx.Done():
		err = ctx.Err()
	}
	etcd.Server.Stop() // Close would wait for a server that is not ready
	etcd.Close()
	return "", nil, fmt.Errorf("etcd: %w", err)
}
