# An MCP server of the handshake era. Its first argument is its mood; it logs what it reads.
echo "$$" >> pids
case $1 in
  crash) echo "no database, key $KEY" >&2; exit 3 ;;
  noisy) echo 'Listening on stdio' ;;
  flood) yes ;;
  pings) yes '{"jsonrpc":"2.0","id":"p","method":"ping"}' ;;
  orphan) sleep 600 & exit 4 ;;
  hang) echo 'Starting up'; trap '' TERM; sleep 600 & echo "$!" >> pids; wait ;;
esac
while IFS= read -r line; do
  printf '%s\n' "$line" >> calls
  id=${line#*'"id":'}; id=${id%%[,\}]*}
  say() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
  case $line in
    *'"server/discover"'*) case $1 in
      fragile) exit 1 ;;
      shy) ;;
      *) say '"error":{"code":-32601,"message":"Method not found"}' ;;
    esac ;;
    *'"initialize"'*) say '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"prompts":{}},"serverInfo":{"name":"shelf","version":"1.2"}}' ;;
    *'"tools/list"'*'"cursor"'*) say '"result":{"tools":[{"name":"shelf.burn","description":"Burn","inputSchema":{"oneOf":[{"properties":{"id":{"type":"integer"}},"required":["id"]},{"properties":{"all":{"const":true}},"required":["all"]}]}}]}' ;;
    *'"tools/list"'*) say '"result":{"nextCursor":"2","cacheScope":7,"tools":[{"name":"count","description":"Counts the books on one shelf.","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"shelf":{"type":"integer","description":"Its number"}},"required":["shelf"]},"outputSchema":{"type":"object","properties":{"total":{"type":"integer","maximum":9}}}}]}' ;;
    *'"prompts/list"'*) say '"result":{"prompts":[{"name":"review","description":"Reviews a book","arguments":[{"name":"title"}]}]}' ;;
    *'"name":"count"'*) say '"result":{"content":[],"structuredContent":{"total":12345678901234567890123}}' ;;
    *'"name":"env"'*) say "\"result\":{\"names\":\"$(env | cut -d= -f1 | tr '\n' ' ')\",\"seen\":\"$KEY\"}" ;;
    *'"name":"shelf.burn"'*) say '"result":{"content":[{"type":"text","text":"no matches"}],"isError":true}' ;;
    *'"name":"stall"'*|*'"notifications/'*) ;;
    *'"name":"die"'*) echo 'out of memory' >&2; exit 9 ;;
    *'"resources/read"'*) say '"result":{"contents":[{"uri":"shelf://1","text":"Dune"}]}' ;;
    *) say '"error":{"code":-32602,"message":"Unknown"}' ;;
  esac
done
