"""Where well-known projects and companies publish. No other site is taken for theirs, whatever it is called."""

# The names that a question may use, and the maker's own sites and repositories.
MAKERS = {
    "python cpython asyncio": "python.org github.com/python",
    "go golang goroutine goroutines": "go.dev golang.org github.com/golang",
    "rust cargo": "rust-lang.org github.com/rust-lang",
    "java jdk openjdk jvm": "openjdk.org dev.java docs.oracle.com github.com/openjdk",
    "kotlin": "kotlinlang.org github.com/kotlin",
    "swift": "swift.org developer.apple.com github.com/swiftlang",
    "typescript": "typescriptlang.org github.com/microsoft/typescript",
    "node nodejs": "nodejs.org github.com/nodejs",
    "ruby": "ruby-lang.org github.com/ruby",
    "php": "php.net github.com/php",
    "c++": "isocpp.org",
    "c# dotnet aspnet": "learn.microsoft.com dotnet.microsoft.com github.com/dotnet",
    "react reactjs": "react.dev reactjs.org github.com/facebook/react",
    "vue vuejs": "vuejs.org github.com/vuejs",
    "angular": "angular.dev angular.io github.com/angular",
    "spring": "spring.io github.com/spring-projects",
    "django": "djangoproject.com github.com/django",
    "flask jinja": "palletsprojects.com github.com/pallets",
    "fastapi": "fastapi.tiangolo.com github.com/fastapi",
    "httpx": "python-httpx.org github.com/encode/httpx",
    "numpy": "numpy.org github.com/numpy",
    "pandas": "pandas.pydata.org github.com/pandas-dev",
    "pytorch": "pytorch.org github.com/pytorch",
    "tensorflow": "tensorflow.org github.com/tensorflow",
    "huggingface": "huggingface.co/docs github.com/huggingface",
    "postgresql postgres": "postgresql.org github.com/postgres",
    "mysql innodb": "mysql.com github.com/mysql",
    "sqlite": "sqlite.org github.com/sqlite",
    "redis": "redis.io redis.com github.com/redis",
    "mongodb": "mongodb.com github.com/mongodb",
    "elasticsearch elastic kibana": "elastic.co github.com/elastic",
    "apache": "apache.org github.com/apache",
    "kafka": "kafka.apache.org github.com/apache/kafka",
    "spark": "spark.apache.org github.com/apache/spark",
    "kubernetes k8s kubectl": "kubernetes.io k8s.io github.com/kubernetes github.com/kubernetes-sigs",
    "docker dockerfile": "docker.com github.com/docker github.com/moby",
    "terraform hashicorp": "hashicorp.com terraform.io github.com/hashicorp",
    "grpc": "grpc.io github.com/grpc",
    "protobuf protocolbuffers": "protobuf.dev github.com/protocolbuffers",
    "nginx": "nginx.org nginx.com github.com/nginx",
    "linux": "kernel.org github.com/torvalds/linux",
    "debian": "debian.org",
    "ubuntu": "ubuntu.com",
    "gnu gcc bash": "gnu.org",
    "git": "git-scm.com github.com/git",
    "github": "docs.github.com github.blog github.com/github",
    "gitlab": "docs.gitlab.com about.gitlab.com gitlab.com/gitlab-org",
    "aws amazon": "aws.amazon.com aboutamazon.com github.com/aws",
    "microsoft azure windows": "microsoft.com github.com/microsoft github.com/azure",
    "google gcp alphabet": "cloud.google.com developers.google.com blog.google abc.xyz github.com/google",
    "android": "android.com",
    "apple ios macos iphone": "apple.com github.com/apple",
    "cloudflare": "cloudflare.com github.com/cloudflare",
    "nvidia cuda": "nvidia.com nvidia.cn github.com/nvidia",
    "openai chatgpt": "openai.com github.com/openai",
    "anthropic claude": "anthropic.com docs.claude.com github.com/anthropics",
    "aliyun 阿里云": "aliyun.com alibabacloud.com github.com/aliyun",
    "alibaba 阿里巴巴": "alibabagroup.com github.com/alibaba",
    "tencent 腾讯": "tencent.com github.com/tencent",
    "wechat 微信": "developers.weixin.qq.com",
    "huawei 华为 鸿蒙": "huawei.com huaweicloud.com",
    "xiaomi 小米": "mi.com",
    "byd 比亚迪": "byd.com bydglobal.com",
    "catl 宁德时代": "catl.com",
    "tesla 特斯拉": "tesla.com tesla.cn",
}

# These name a maker only with a capital, or in the plan's subject.
EVERYDAY_WORDS = "alphabet angular apple bash cargo elastic flask go node react rust spark spring swift windows"

# Written like names, but no maker's: whoever holds such a domain does not speak for the subject.
NOBODYS_NAMES = """
    ai api app apps cache cli cloud code cpu css data database db dns docs gpu html http https internet javascript json
    llm ml network rest sdk security server software sql ssl tcp test testing tls ui url vpn web xml
    bank bitcoin business ceo crypto economy energy esg etf ev finance gdp gold health ipo market money news oil tax
    africa america asia australia brazil britain canada china europe eu france germany india iran israel italy japan
    korea mexico russia spain taiwan uk ukraine unitedstates us usa world
"""
