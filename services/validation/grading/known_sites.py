"""Kinds of site, and the best-known sites of each. An entry covers its subdomains; the most specific wins."""

from enum import Enum


class Kind(Enum):
    """A kind of site: its usual tier, and how a reason describes it."""

    STANDARDS = 1, "a standards body"
    GOVERNMENT = 1, "a government or intergovernmental body"
    JOURNAL = 1, "an established publisher of peer-reviewed journals"
    PROCEEDINGS = 2, "a publisher of conference papers and other reviewed work"
    PAPER_INDEX = 2, "a curated index of scholarly work"
    UNIVERSITY = 2, "a university or research institute"
    REFERENCE = 2, "an edited reference"
    NEWS = 2, "an established news organisation"
    ENGINEERING_BLOG = 2, "a large company's engineering or research blog"
    MAKER = 2, "the official site of a well-known project or company, but not of this subject"
    PREPRINTS = 3, "an open repository of papers, which does not review them"
    RESOLVER = 3, "a catalogue that lists work of any quality"
    QUESTIONS = 3, "a question-and-answer site"
    WIKI = 3, "a wiki or reference that its readers write"
    TUTORIAL = 3, "a tutorial site"
    CODE_HOST = 3, "a host of anyone's code, and this is not known to be the subject's own"
    DOCS_HOST = 3, "a host of anyone's documentation, and this is not known to be the subject's own"
    UPLOADS = 3, "a site that carries other people's files or pages"
    ORDINARY = 3, "an ordinary site, with no evidence for or against it"
    FORUM = 4, "a forum"
    BLOG_HOST = 4, "a host of personal blogs and self-published articles"
    SOCIAL = 4, "a social media site"

    def __init__(self, tier: int, description: str) -> None:
        self.tier = tier
        self.description = description


SITES = {
    Kind.STANDARDS: """
        ietf.org rfc-editor.org iana.org w3.org whatwg.org iso.org iec.ch unicode.org ecma-international.org tc39.es
        oasis-open.org opengroup.org khronos.org etsi.org 3gpp.org standards.ieee.org open-std.org bipm.org ifrs.org
    """,
    # Beside the suffixes that only governments can register under.
    Kind.GOVERNMENT: """
        europa.eu un.org oecd.org worldbank.org imf.org wto.org bis.org unesco.org ilo.org fao.org iea.org ipcc.ch
        canada.ca gc.ca admin.ch bund.de gouv.fr gv.at nhs.uk parliament.uk bankofengland.co.uk stlouisfed.org
    """,
    Kind.JOURNAL: """
        nature.com science.org cell.com pnas.org nejm.org thelancet.com bmj.com jamanetwork.com cochranelibrary.com
        plos.org elifesciences.org journals.aps.org pubs.acs.org pubs.rsc.org iopscience.iop.org annualreviews.org
        academic.oup.com royalsocietypublishing.org ahajournals.org aeaweb.org jmlr.org sciengine.com jos.org.cn
    """,
    Kind.PROCEEDINGS: """
        dl.acm.org ieeexplore.ieee.org usenix.org aclanthology.org proceedings.mlr.press neurips.cc nips.cc vldb.org
        openaccess.thecvf.com ojs.aaai.org ijcai.org sciencedirect.com link.springer.com onlinelibrary.wiley.com
        tandfonline.com journals.sagepub.com cambridge.org biomedcentral.com
    """,
    Kind.PAPER_INDEX: "ncbi.nlm.nih.gov europepmc.org jstor.org eric.ed.gov cnki.net wanfangdata.com.cn",
    # Beside the academic suffixes.
    Kind.UNIVERSITY: """
        ethz.ch epfl.ch mpg.de tum.de inria.fr cnrs.fr cern.ch utoronto.ca ubc.ca mcgill.ca uwaterloo.ca tudelft.nl
        cas.cn cssn.cn hku.hk nber.org rand.org pewresearch.org
    """,
    Kind.REFERENCE: """
        developer.mozilla.org cppreference.com man7.org web.dev caniuse.com owasp.org britannica.com plato.stanford.edu
        merriam-webster.com oed.com mathworld.wolfram.com ourworldindata.org mayoclinic.org msdmanuals.com
        msdmanuals.cn merckmanuals.com uptodate.com law.cornell.edu zgbk.com termonline.cn pkulaw.com
    """,
    Kind.NEWS: """
        reuters.com apnews.com afp.com bloomberg.com bbc.com bbc.co.uk npr.org ft.com wsj.com nytimes.com economist.com
        washingtonpost.com theguardian.com dw.com lemonde.fr spiegel.de nikkei.com nhk.or.jp kyodonews.net abc.net.au
        cbc.ca lwn.net arstechnica.com caixin.com yicai.com xinhuanet.com news.cn cna.com.tw zaobao.com scmp.com
    """,
    Kind.ENGINEERING_BLOG: """
        engineering.fb.com netflixtechblog.com blog.cloudflare.com github.blog research.google deepmind.google
        aws.amazon.com/blogs devblogs.microsoft.com microsoft.com/en-us/research engineering.atspotify.com
        slack.engineering dropbox.tech shopify.engineering uber.com/blog stripe.com/blog linkedin.com/blog/engineering
        medium.com/airbnb-engineering tech.meituan.com
    """,
    Kind.PREPRINTS: """
        arxiv.org biorxiv.org medrxiv.org chemrxiv.org ssrn.com osf.io zenodo.org openreview.net researchsquare.com
        preprints.org eprint.iacr.org chinaxiv.org researchgate.net academia.edu
    """,
    Kind.RESOLVER: "doi.org semanticscholar.org openalex.org",
    Kind.QUESTIONS: """
        stackoverflow.com stackexchange.com serverfault.com superuser.com askubuntu.com mathoverflow.net
        segmentfault.com/q
    """,
    Kind.WIKI: """
        wikipedia.org wikibooks.org wiktionary.org wikidata.org wikihow.com baike.baidu.com baike.sogou.com baike.com
    """,
    Kind.TUTORIAL: """
        realpython.com w3schools.com geeksforgeeks.org tutorialspoint.com baeldung.com freecodecamp.org runoob.com
        liaoxuefeng.com digitalocean.com/community
    """,
    Kind.CODE_HOST: "github.com raw.githubusercontent.com gitlab.com bitbucket.org codeberg.org gitee.com",
    Kind.DOCS_HOST: """
        readthedocs.io readthedocs.org github.io gitlab.io gitbook.io docs.rs hexdocs.pm pkg.go.dev pypi.org/project
        npmjs.com/package crates.io/crates
    """,
    # Some of these lie inside a site that is otherwise trusted.
    Kind.UPLOADS: """
        archive.org scribd.com slideshare.net wenku.baidu.com ietf.org/archive/id
        regulations.gov hub.docker.com apps.apple.com marketplace.visualstudio.com huggingface.co sourceforge.net
    """,
    Kind.FORUM: """
        reddit.com quora.com news.ycombinator.com lobste.rs 4chan.org groups.google.com fandom.com users.rust-lang.org
        internals.rust-lang.org code.djangoproject.com postgresql.org/message-id learn.microsoft.com/en-us/answers
        learn.microsoft.com/zh-cn/answers zhihu.com v2ex.com tieba.baidu.com zhidao.baidu.com douban.com xueqiu.com
        guba.eastmoney.com ptt.cc
    """,
    Kind.BLOG_HOST: """
        medium.com substack.com wordpress.com blogspot.com tumblr.com dev.to hashnode.dev livejournal.com wixsite.com
        weebly.com sites.google.com gist.github.com pastebin.com notion.site csdn.net cnblogs.com jianshu.com juejin.cn
        segmentfault.com my.oschina.net blog.51cto.com blog.sina.com.cn baijiahao.baidu.com mp.weixin.qq.com
        toutiao.com sohu.com/a 163.com/dy developer.aliyun.com/article cloud.tencent.com/developer
    """,
    Kind.SOCIAL: """
        x.com twitter.com facebook.com instagram.com threads.net tiktok.com youtube.com youtu.be linkedin.com bsky.app
        mastodon.social pinterest.com t.me vk.com discord.com weibo.com weibo.cn douyin.com bilibili.com
        xiaohongshu.com kuaishou.com
    """,
}

# The DOI prefixes of established publishers.
PUBLISHERS = {
    "10.1001": "the American Medical Association",
    "10.1002": "Wiley",
    "10.1007": "Springer",
    "10.1016": "Elsevier",
    "10.1017": "Cambridge University Press",
    "10.1021": "the American Chemical Society",
    "10.1038": "Nature Portfolio",
    "10.1039": "the Royal Society of Chemistry",
    "10.1056": "the New England Journal of Medicine",
    "10.1073": "the National Academy of Sciences",
    "10.1080": "Taylor & Francis",
    "10.1093": "Oxford University Press",
    "10.1103": "the American Physical Society",
    "10.1109": "IEEE",
    "10.1111": "Wiley",
    "10.1126": "AAAS",
    "10.1136": "BMJ",
    "10.1145": "ACM",
    "10.1177": "SAGE",
    "10.1186": "BioMed Central",
    "10.1360": "Science China Press",
    "10.1371": "PLOS",
}
