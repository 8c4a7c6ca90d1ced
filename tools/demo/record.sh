#!/bin/bash
# Records the demo: three real etcd members, a client that begins to fill their database, and then slow syncs on cp1.
# Run it as root from the project's folder, after npm run build and tools/fetch-etcd.sh:
#   tools/demo/record.sh fixtures/recordings/demo.rec.gz
# The data folders are in memory, under 1 GB in all, and strace delays the syncs of one process, so no disk is loaded.
# All of it happens in namespaces of its own, so the recording holds kubeadm's paths and none of this host's.
set -euo pipefail
if [ $$ != 1 ]; then
  exec unshare --mount --uts --net --pid --cgroup --fork --kill-child --mount-proc "$0" "$(realpath "${1:?name the file to write}")"
fi
out=$1

hostname cp1
ip link set lo up
mount -t tmpfs -o size=100M none /var/log
mount -t tmpfs -o size=8G none /var/lib
mkdir /var/lib/bin
cp .cache/etcd/etcd /var/lib/bin/etcd

pids=()
for n in 1 2 3; do
  ip address add 10.0.0.1$n/32 dev lo
  folder=/var/log/pods/kube-system_etcd-cp${n}_$(printf cp$n | md5sum | cut -c1-32)/etcd
  mkdir -p "$folder"
  env -i PATH=/var/lib/bin:/usr/bin nice -n -15 etcd --name=cp$n --data-dir=/var/lib/etcd"$([ $n = 1 ] || echo "-cp$n")" \
    --listen-client-urls=http://10.0.0.1$n:2379 --advertise-client-urls=http://10.0.0.1$n:2379 \
    --listen-peer-urls=http://10.0.0.1$n:2380 --initial-advertise-peer-urls=http://10.0.0.1$n:2380 \
    --listen-metrics-urls=http://127.0.0.1:238$n --quota-backend-bytes=250000000 \
    --initial-cluster=cp1=http://10.0.0.11:2380,cp2=http://10.0.0.12:2380,cp3=http://10.0.0.13:2380 2>>"$folder/0.log" &
  pids+=($!)
done
etcdctl() { .cache/etcd/etcdctl --endpoints=10.0.0.11:2379,10.0.0.12:2379,10.0.0.13:2379 "$@"; }
until etcdctl endpoint health 2>/dev/null; do sleep 1; done
etcdctl move-leader "$(etcdctl member list | grep ' cp1,' | cut -d, -f1)"

nice -n -15 node tools/demo/load.mjs 10.0.0.11 10.0.0.12 10.0.0.13 &
load=$!
sleep 25
nice -n -15 node bin/etcdscope.js --data --record /var/log/demo --for 140s </dev/null &
recorder=$!
sleep 35
kill -USR1 $load
sleep 62
timeout 16 strace -f -qq -o /dev/null -e trace=fdatasync,fsync -e inject=fdatasync,fsync:delay_enter=1400000 -p "${pids[0]}" || true
wait $recorder
cp /var/log/demo "$out"
