package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Cluster is a real control plane with no nodes.
type Cluster struct {
	Name       string // also the context in Kubeconfig
	Kubeconfig string // a file with an administrator's credentials
	Config     *rest.Config
	// API takes requests by path. Typed clients would add a minute to a cold build.
	API rest.Interface

	dir       string
	processes []*Process
}

// StartCluster starts etcd and kube-apiserver. StartControllers adds the rest.
func StartCluster(ctx context.Context, name string) (_ *Cluster, err error) {
	dir, err := os.MkdirTemp("", "slipway-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: name, dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	var secure, client, peer string
	for _, address := range []*string{&secure, &client, &peer} {
		if *address, err = FreeAddress(); err != nil {
			return nil, err
		}
	}
	if err := c.writeCredentials("https://" + secure); err != nil {
		return nil, err
	}
	client, peer = "http://"+client, "http://"+peer
	if _, err := c.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(secure)
	server, err := c.start("kube-apiserver", "--etcd-servers="+client, "--cert-dir=certs", "--secure-port="+port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-account-key-file=sa.key",
		"--service-account-signing-key-file=sa.key", "--service-account-issuer=https://localhost",
		"--service-cluster-ip-range=10.96.0.0/16", "--disable-admission-plugins=ServiceAccount")
	if err != nil {
		return nil, err
	}
	return c, server.Await(ctx, func(ctx context.Context) error {
		get := c.API.Get
		return errors.Join(get().AbsPath("/readyz").Do(ctx).Error(), get().AbsPath("/api/v1/namespaces/default").Do(ctx).Error())
	})
}

// StartControllers starts kube-controller-manager.
func (c *Cluster) StartControllers() error {
	_, err := c.start("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--service-account-private-key-file=sa.key", "--kube-api-qps=200", "--kube-api-burst=400")
	return err
}

// Stop ends the cluster's processes and removes its files.
func (c *Cluster) Stop() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	_ = os.RemoveAll(c.dir) // a temporary directory
}

// WriteKubeconfig writes a kubeconfig with one context, named after the cluster, that uses config.
func (c *Cluster) WriteKubeconfig(file string, config *rest.Config) error {
	return clientcmd.WriteToFile(api.Config{
		Clusters: map[string]*api.Cluster{c.Name: {Server: config.Host, InsecureSkipTLSVerify: true}},
		AuthInfos: map[string]*api.AuthInfo{c.Name: {
			Token: config.BearerToken, Impersonate: config.Impersonate.UserName,
		}},
		Contexts:       map[string]*api.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name}},
		CurrentContext: c.Name,
	}, file)
}

func (c *Cluster) writeCredentials(host string) error {
	c.Config = &rest.Config{Host: host, BearerToken: rand.Text(), QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	if c.API, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config)); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(c.dir, "sa.key"), key, 0o600),
		os.WriteFile(filepath.Join(c.dir, "tokens"), fmt.Appendf(nil, "%s,admin,1,system:masters\n", c.Config.BearerToken), 0o600),
		c.WriteKubeconfig(c.Kubeconfig, c.Config),
	)
}

func (c *Cluster) start(name string, args ...string) (*Process, error) {
	program, err := Program(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.dir, []string{"HOME=" + c.dir, "GOGC=300"}
	p, err := Start(cmd, filepath.Join(c.dir, name+".log"))
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return p, err
}
