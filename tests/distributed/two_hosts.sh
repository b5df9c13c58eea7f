#!/usr/bin/env bash
# Runs the multi-rank cases on two "hosts": network namespaces joined by a virtual cable.
# It needs root on Linux, so it is not part of the test suite. Usage: two_hosts.sh PYTHON
set -euo pipefail
python=$1 name=rushlight-$$ folder=$(mktemp -d)
trap 'ip netns delete "$name-1"; ip netns delete "$name-2"; rm -r "$folder"' EXIT

for host in 1 2; do ip netns add "$name-$host"; done
ip -n "$name-1" link add cable type veth peer name cable netns "$name-2"
for host in 1 2; do
    ip -n "$name-$host" address add "10.77.0.$host/24" dev cable
    ip -n "$name-$host" link set cable up
    ip -n "$name-$host" link set lo up
done
sleep 2 # The kernel takes up to a second to report a carrier, and MPI ignores a link without one.

# Stands in for ssh: the last digit of the address picks the namespace.
cat > "$folder/enter" <<END
#!/usr/bin/env bash
host=\$1; shift
exec ip netns exec "$name-\${host##*.}" sh -c "\$*"
END
chmod +x "$folder/enter"

# The namespaces share memory, so TCP has to be asked for.
export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$folder/enter HYDRA_IFACE=cable
export UCX_TLS=tcp,self UCX_NET_DEVICES=cable
ip netns exec "$name-1" timeout 300 "$python" -m rushlight.distributed.run \
    --hosts 10.77.0.1,10.77.0.2 --nproc-per-node 1 \
    "$(dirname "$0")/programs/run_cases.py" communication training
echo "$(ip netns exec "$name-2" cat /sys/class/net/cable/statistics/rx_bytes) bytes reached host 2"
