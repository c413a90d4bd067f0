"""The words that programs and sites commonly use, by which a fixed word is told from a name.

Messages' fingerprints are made of these words, so a change to the list gives some messages a new fingerprint.
"""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]")
_DERIVED = re.compile(r"(.{5,}?(?=[eo]r)|.{4,}?(?![eo]r))(?:[eo]r|ion|ation|ment|able|ability|ity|ness)s?")
_ENDINGS = ("s", "ly", "ed", "ing")
_PREFIXES = ("re", "un")
_SHORTEST_STEM, _LONGEST_ENDING = 3, 4
_IRREGULAR = ("going", "doing", "goes")
_WORDS = """
a abandon ability able abnormal abort about above absence absent absolute abstract accept acceptor access accessible
accidentally according account accumulate accurate ack acknowledge acknowledgement acl acquire across action activate
activation active activity actual adapter add addition additional address adjust adjustment administrator admission
advance advertise affect after afterwards again against age agent aggregate aggregation ago agree ahead alarm alert
algorithm alias align alive all allocate allocation allow almost alone along already also alter alternative although
always am ambiguous among amount an analyse analysis analytics analyze and annotate annotation announce anonymous
another answer any anymore anyone anything anyway anywhere api app appear append appender applicable application apply
appointment appropriate approval approve approximate archive are area argument around array arrive article artifact as
ask assemble assert assertion asset assign assignment associate assume async asynchronous at atomic attach attachment
attack attempt attribute audit auth authenticate authentication authorisation authorise authority authorization
authorize auto automatic automatically autowire availability available avatar average avoid await aware away back
backend background backlog backoff backup backward bad badge balance balancer ban bandwidth barrier base basic basket
batch battery be bean because become been before began begin begun behavior behaviour behind being belong below beside
best better between beyond big bigger billing binary bind bit blacklist blank blob block blog body book bookmark boolean
boot bootstrap both bought bounce bound boundary box bracket branch breach break breaker bridge bring broadcast broke
broken broker brought browse browser bucket budget buffer bug build builder built bulk bundle business busy but buy by
bypass byte cache calculate calculation calendar call callback caller came campaign can cancel cancellation candidate
cannot canonical cant cap capability capable capacity captcha capture card cardinality carrier cart cascade case cast
catalog catalogue catch category caught cause certain certificate chain challenge change channel character charge
charset chat check checkout checkpoint checksum child children choose chose chosen chunk cipher circuit circular claim
class classloader classpath clause clean cleaner cleanup clear click client clock clone close closure cloud cluster code
codec cold collapse collect collection collector collision column combine come comma command comment commit committer
common communicate communication compact compaction company compare comparison compatibility compatible compilation
compile compiler complete completion complex compliance component composite compress compression computation compute
concurrency concurrent condition config configuration configure confirm confirmation conflict conform connect connection
connector consecutive consent consider consist consistency consistent console constant constraint construct constructor
consume consumer contact contain container content context continue contract control controller conversion convert
converter cookie coordinator copy core correct correspond corrupt corruption cost could couldn count counter country
coupon cover cpu crash create creation credential credit criteria critical cron currency current cursor custom customer
cycle cyclic daemon daily damage dangerous dashboard data database dataset datasource datastore date day deactivate dead
deadline deadlock debit debug decide decision declaration declare decline decode decoder decommission decompress
decrease decrypt dedicate deep default defer define definition degrade delay delegate delete deletion delimit delimiter
deliver delivery delta demand deny depend dependency deploy deployment deposit deprecate depth dequeue deregister derive
describe description descriptor deserialization deserialize desire dest destination destroy detach detail detect
detection determine development deviation device diagnosis diagnostic dialect dictionary did didn die differ difference
different digest digit dir direct directive directory dirty disable disallow disappear discard disconnect discount
discover discovery disk dispatch dispatcher display dispose dispute distinct distribute distribution diverge divide do
doc document documentation does doesn doesnt domain don done dont double down downgrade download downstream draft drain
drawn drift driver drop dry due dump duplicate duration during dynamic each earlier early edit effect effective effort
either elapse elect election element eligible else elsewhere email embed emergency emit employee empty enable enclose
encode encoder encounter encrypt encryption end endpoint enforce engine enhance enough enqueue ensure enter entire
entity entry enum environment ephemeral epoch equal equivalent err error escalate escape especially establish estimate
evaluate evaluation even event ever every everyone everything evict eviction exact example exceed except exception
excess excessive exchange exclude exclusive execute execution executor exhaust exist existence existent exit expand
expect expiration expire expiry explain explicit explode explore export expose expression extend extension extent
external extra extract facility factor factory fail failover failure fall fallback false far fast faster fatal fault
favorite favourite feature federation feed feedback fell fetch fetcher few field file filename filesystem fill filter
final finalize find fine fingerprint finish fire firewall first fit fix flag flow flush folder follow follower footer
for forbidden force forcibly foreign forever forget forgot forgotten fork form format former forward found fraction
fragment frame framework fraud free freeze frequency frequent fresh friend from front froze frozen fulfil fulfill full
fully function further future gap garbage gateway gather gave gc general generate generation generator generic get gift
give given glob global go gone good goodbye gossip got graceful granted granting graph greater grew group grow guard had
hadn half halt handle handler handshake hang happen hard hardware has hash hasn have haven having head header health
healthy heap heartbeat heavy held hello help here hidden hide hierarchy high higher hint history hit hold home hook host
hostname hot hour hourly how however http https huge hung hypervisor i id identical identification identifier identify
identity idle ids if ignore illegal image immediate immutable impact implement implementation implicit imply import
important impossible improve in inactive inbound inbox include incoming incompatible incomplete inconsistent incorrect
increase increment incremental independent index indicate indices individual infinite info information ingest ingress
inherit inheritance init initial initialisation initialise initialization initialize initiate inject inline inner input
insecure insert inside inspect install installation instance instantiate instead insufficient integer integration
integrity intent interactive intercept interceptor interest interface intermediate internal interrupt interval into
invalid invalidate inventory invitation invite invocation invoice invoke io ip is isn isolate isolation issue it item
iterate iteration its itself jar java jdbc job join journal json just jvm keep keepalive kept kernel key keyspace
keystore kick kill kind knew know known label lack lag language large larger last late latency later latest latter
launch launcher layer layout lazy leader leadership leak learn lease least leave ledger left legacy legal length less
let letter level library licence license lifecycle lifetime like likely limit line link list listen listener literal
live load loader local locale locality locate location lock log logger logic logical login logoff logon logout long
longer look lookup loop lose loss lost low lower machine made mail mailbox main maintain maintenance majority make
malformed manage management manager mandatory manifest manual many map mapper mapping marked marker marking marshal mask
master match materialize maximum maybe me mean meant measure mechanism media meet member membership memory mention menu
merchant merge message met meta metadata method metric middleware might migrate migration millisecond minimal minimum
minute mirror misconfigure mismatch miss mobile mode model modification modify module moment monitor month monthly more
most mount move ms msg much multipart multiple must mutable mutation my name namespace native near necessary need
negative negotiate negotiation neither nest network never new newer newsletter next nightly no nobody node non nonce
none nor normal normalize not note nothing notice notification notify now null number numeric oauth object observe
observer obsolete obtain occur occurrence of off offer offline offset often ok okay old older oldest omit on onboard
once one ongoing online only onto open operate operation operator optimistic optimization optimize option optional or
order organisation organization orientation origin original orphan other otherwise our out outage outbound outcome
outdated outer outgoing output outside outstanding over overdue overflow overhead overlap overload overridden override
overview overwrite overwritten own owner ownership pack package packet padding page paid pair panic parallel parallelism
param parameter parcel parent parse parser part partial participant participate partition partner pass passive password
past patch path pattern pause pay payload payment payout peak peer pending people per percent percentage perform
performance perhaps period periodic periodically permanent permission permit persist persistence persistent personal
phase phone photo physical pick picture pid pin ping pipe pipeline place plain plaintext plan platform play player
please plugin pod point pointer policy poll poller pool populate port position positive possible possibly post postpone
potential power pre precedence precondition predicate preempt prefer preference prefetch prefix preflight preload
premature preparation prepare presence present preserve pressure prevent preview previous price primary primitive
principal print prior priority privacy private privilege probably probe problem procedure proceed process processor
produce producer product production profile program progress prohibit project promote promotion prompt propagate proper
property proposal propose protect protection protocol provide provider provision proxy prune public publish publisher
pull purchase purge push put qualify quantity quarantine query question queue quick quiet quit quite quorum quota quote
race raise ramp ran random range rate rather ratio raw reach reachable read readable reader readiness ready real really
realm reap reason rebalance reboot receipt receive receiver recent recipient reclaim recognise recognize recommend
recommendation reconcile reconciliation record recover recoverable recovery recursive recycle redeem redirect reduce
reducer redundant refer reference reflect refresh refund refuse regardless regex region register registration registry
regular reimburse reject rejection relate relation relative relay release relevant reliable remain remember reminder
remote removal remove render renew renewal repair repeat replace replacement replica replicate replication reply report
reporter repository represent request require requirement reservation reserve reset resolution resolve resolver resource
respond responder response responsive rest restore restrict restriction result resume retain retention retire retrieve
retry return reverse revert review revision revoke right risk role roll rollback rollover room rotate rotation round
route router routine row rpc rule run runnable runner runtime s safe safety said sale same sample sanitize satisfy
saturate save saw say scale scan scanner scenario schedule scheduler schema scheme scope score scoreboard scrape scratch
screen script seal search seat second secondary secret section secure security see seed seek seem seen segment select
selection selector self sell semaphore send sender sensitive sensor sent separate sequence sequential serial
serializable serialization serialize serializer serve server service servlet session set setting settle settlement setup
several severe shall shard share shell shift ship shipment shop short should shouldn show shown shrink shuffle shut
shutdown side sidecar sign signal signature signin signout signup silent similar simple simulate since single singleton
sink site size skew skip sleep slept slice slot slow small snapshot so socket soft software sold solve some someone
something sometimes soon sort source space spam spawn spec special specific specification specify speculate speculative
speed spend spent spill split spool sql ssl stable stack stage stale stall standalone standard standby start startup
starve stat state statement static statistic status stay steal step sticky still stock stole stolen stood stop storage
store strategy stream strict string strip strong structure stub stuck subclass subject submission submit subscribe
subscriber subscription subsequent subset substitution subsystem succeed success successful such sufficient suffix
suggest suggestion suitable sum summary supervisor supplier supply support suppose suppress sure survey suspect suspend
suspension suspicious swallow swap sweep swept switch symbol symbolic symlink sync synchronise synchronization
synchronize synchronous syntax system t table tag take taken target task tax tcp team tear tell temp temperature
template temporarily temporary tenant term terminal terminate termination test text than thank that the their them theme
then there therefore these they this those though thread three threshold threw throttle through throughput throw thrown
thus tick ticket tier till time timeline timeout timer timestamp timezone title tls to together toggle token told
tolerate tombstone too took tool top topic topology total touch toward trace track tracker trade traffic transaction
transactional transfer transform transient transition transitive translate translation transmit transport trash treat
tree trial trigger trim trip trouble true truncate trust truststore try tune tunnel turn twice two type typical unable
unauthorised unavailable uncaught unclean under underlying understand understood undo unexpected unfortunately unique
unit unknown unless unrecognized unsubscribe until up update upgrade upload upon upper upstream uptime uri url us usable
usage use useful user username usual util valid validate validation validator value variable variant various vendor
verbose verification verify version very via video view violate violation virtual visibility visible visit visitor void
volume vote voucher vulnerability vulnerable wait wake wallet want warehouse warm warmup warn warning was wasn watch
watchdog watcher watermark way we weak web webapp webhook websocket week weekly weight welcome went were weren what when
where whereas whether which while whitelist whitespace who whole whose why wide widget wildcard will window wipe
wishlist with withdraw withdrawal withdrawn within without woke woken won word work worker workflow workspace would
wouldn wrap wrapper writable write writer written wrong wrote xml year yes yet yield you your zero zip zombie zone
"""
_STEMS = frozenset(_WORDS.split())


def _inflected(word: str) -> tuple[str, ...]:
    if len(word) < _SHORTEST_STEM:
        return ()
    stem = word.removesuffix("e")
    if word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "ies", word[:-1] + "ied", word[:-1] + "ily", word + "ing"
    plural = word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
    return plural, word + "ly", stem + "ed", stem + "ing", word + word[-1] + "ed", word + word[-1] + "ing"


def _is_derived(word: str) -> bool:
    """Like `accumulator` or `readable`. A short stem would let in names such as Carter and Porter."""
    found = _DERIVED.fullmatch(word)
    return found is not None and any(found[1] + ending in _STEMS for ending in ("", "e", "ate"))


def _is_form(word: str) -> bool:
    if word in _STEMS or not word.endswith(_ENDINGS):
        return word in _STEMS or _is_derived(word)
    stems = (word[:-cut] + ending for cut in range(1, _LONGEST_ENDING + 1) for ending in ("", "e", "y"))
    return any(word in _inflected(stem) for stem in stems if stem in _STEMS) or _is_derived(word)


@lru_cache(1 << 12)
def is_common_word(word: str) -> bool:
    """For a word in lower case, which may be inflected or have a prefix."""
    prefixed = word.startswith(_PREFIXES) and len(word) - 2 >= _SHORTEST_STEM
    return word in _IRREGULAR or _is_form(word) or (prefixed and _is_form(word[2:]))


def words_in(name: str) -> list[str]:
    """In lower case: `get`, `http` and `status` for `getHTTPStatus2` or `get-http-status`."""
    return [word.lower() for word in _WORD.findall(name)]


def is_common(name: str) -> bool:
    """Whether a name is made of common words alone."""
    return all(map(is_common_word, words_in(name)))
